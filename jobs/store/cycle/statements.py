"""SQL that both engines use, around the few expressions in which they differ."""

RUN_IDS = "schstatus_scsinstrefnum_seq"  # PostgreSQL's sequence.
COPIED_TO_HISTORY = (
    "scsjobnbr, scsprefstart, scsstate, scsactlstart, scsattleft, scsinstrecov, scsqueue, scssequence, "
    "scsdue, scsattempt, scsmanual, scsnode"
)


def survey_sql(routes: str, knows_command: str) -> str:
    """Finds each lane by one probe of the index, however many runs wait in it."""
    return f"""
        WITH RECURSIVE lane(route, priority) AS (
            SELECT route, 0 FROM ({routes}) AS routes
            UNION ALL
            SELECT route, (SELECT scspriority FROM schactive WHERE scsroute = route AND scspriority > priority
                           ORDER BY scspriority LIMIT 1)
            FROM lane WHERE priority IS NOT NULL
        )
        SELECT route, priority, (SELECT scsprefstart FROM schactive
                                 WHERE scsroute = route AND scspriority = priority AND {knows_command}
                                 ORDER BY scsprefstart LIMIT 1)
        FROM lane WHERE priority > 0"""


def take_sql(now: str, run_id: str, starts: str) -> str:
    """The assignments that take the row `a`, and make it a run if `starts`."""
    return f"""
        scsroute = NULL, scsalerted = FALSE, optcounter = a.optcounter + 1,
        scsactlstart = CASE WHEN a.scsprefstart > {now} THEN a.scsprefstart ELSE {now} END,
        scsrun = CASE WHEN {starts} THEN {run_id} END,
        scsstate = CASE WHEN NOT ({starts}) THEN a.scsstate WHEN a.scsattempt > 1 THEN 'RF' ELSE 'R' END"""
