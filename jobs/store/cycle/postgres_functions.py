"""The cycle and the survey, as PostgreSQL runs them.

`BETWEEN x AND x` stands for `= x`. It leaves the planner one way to join, an index probe for each given row,
even when its statistics say that the table is empty.
"""

from jobs.models import Job, NextRun, Run
from jobs.store.cycle.protocol import RESULT_FIELDS, WAITING_FIELDS
from jobs.store.cycle.statements import COPIED_TO_HISTORY, RUN_IDS, survey_sql, take_sql
from jobs.store.facts import CLAIMED_FIELDS, JobFacts
from jobs.store.functions import PINNED_PLANS, Function
from jobs.store.rows import column_list, columns, postgres_types, record_type
from jobs.store.transactions import LOCK_TIMEOUT, MARK

CHANGED, FENCED = "SC001", "SC002"
_NEW_RUN_ID = f"nextval('{RUN_IDS}')"
_STILL_OURS = "a.scsinstrefnum BETWEEN e.id AND e.id AND a.optcounter = e.version"

_REMOVE = f"""
    settled AS (DELETE FROM schactive a USING e WHERE {_STILL_OURS} RETURNING e.*, a.scsjobnbr),
    ended AS (
        UPDATE schconfig j SET sccactive = 'C', optcounter = coalesce(j.optcounter, 0) + 1 FROM settled s
        WHERE s.ends_job AND j.sccjobrefnum BETWEEN s.scsjobnbr AND s.scsjobnbr)"""

_APPROVED = """
    SELECT * FROM json_to_recordset(p_starts)
    AS e(id bigint, version int, due timestamptz, start timestamptz, upcoming timestamptz)"""

_PICKED = """
    SELECT id, version, queue FROM (
        SELECT c.*, w.queue, w.most, row_number() OVER (PARTITION BY w.queue ORDER BY c.start, c.id) AS place
        FROM json_to_recordset(p_wants)
             AS w(route text, priority int, start timestamptz, id bigint, queue text, most int),
        LATERAL (
            SELECT scsinstrefnum AS id, optcounter AS version, scsprefstart AS start FROM schactive
            WHERE scsroute = w.route AND scspriority = w.priority AND v_commands ? scscommand
              AND (scsprefstart, scsinstrefnum) >= (w.start, w.id) AND scsprefstart <= v_horizon
            ORDER BY scsprefstart, scsinstrefnum LIMIT w.most FOR UPDATE SKIP LOCKED
        ) c
    ) candidates WHERE place <= most"""


@Function
def cycle() -> str:
    types = [postgres_types(NextRun)[field] for field in CLAIMED_FIELDS]
    types += [postgres_types(Job)[field] for field in JobFacts._fields]
    advance = f"""
        settled AS (
            UPDATE schactive a SET optcounter = a.optcounter + 1, ({column_list(NextRun, WAITING_FIELDS)})
                = (SELECT * FROM json_to_record(e.next) AS n({record_type(NextRun, WAITING_FIELDS)}))
            FROM e WHERE {_STILL_OURS} RETURNING e.*)"""
    catch_up = "scsdue = e.due, scsprefstart = e.start, scsupcoming = e.upcoming"
    own = "scsnode = p_node, scsticket = p_ticket, scsqueue = e.queue"
    is_fresh = "(a.scsfreshuntil IS NULL OR a.scsfreshuntil > greatest(v_now, a.scsprefstart))"
    return f"""(p_node bigint, p_epoch int, p_ticket bigint, p_lead float8,
                p_removals json, p_advances json, p_starts json, p_wants json)
        RETURNS TABLE ({", ".join(f"c{index} {kind}" for index, kind in enumerate(types))})
        {PINNED_PLANS} SET lock_timeout = '{LOCK_TIMEOUT}' AS $$
        DECLARE
            v_own text := {MARK["postgresql"]};
            v_now timestamptz := clock_timestamp();
            v_horizon timestamptz := v_now + make_interval(secs => p_lead);
            v_commands jsonb;
            v_count bigint;
        BEGIN
            IF p_node IS NOT NULL THEN
                SELECT commands INTO v_commands FROM schnode
                WHERE id = p_node AND epoch = p_epoch AND (ended IS NULL) IS TRUE FOR SHARE;
                IF NOT FOUND THEN RAISE 'the node is fenced off' USING ERRCODE = '{FENCED}'; END IF;
            END IF;
            IF p_removals IS NOT NULL THEN {_settle("p_removals", _REMOVE)} END IF;
            IF p_advances IS NOT NULL THEN {_settle("p_advances", advance)} END IF;
            IF p_starts IS NOT NULL THEN
                {_take(_APPROVED, catch_up, starts="TRUE")}
                GET DIAGNOSTICS v_count = ROW_COUNT;
                {_require_all("p_starts")}
            END IF;
            IF p_wants IS NOT NULL THEN {_take(_PICKED, own, starts=is_fresh)} END IF;
        END $$"""


@Function
def survey() -> str:
    heads = survey_sql("SELECT json_array_elements_text(p_routes) AS route", "v_commands ? scscommand")
    return f"""(p_node bigint, p_routes json) RETURNS TABLE (c0 text, c1 int, c2 timestamptz)
        {PINNED_PLANS} AS $$
        DECLARE v_commands jsonb := (SELECT commands FROM schnode WHERE id = p_node);
        BEGIN
            RETURN QUERY {heads};
            RETURN QUERY SELECT NULL::text, NULL::int, clock_timestamp();
        END $$"""


def _settle(rows: str, change_rows: str) -> str:
    return f"""
        WITH e AS (
            SELECT * FROM json_to_recordset({rows})
            AS e(id bigint, version int, run bigint, ends_job bool, next json,
                 {record_type(Run, RESULT_FIELDS)})),
        {change_rows},
        saved AS (
            UPDATE schstatus r SET scsreason = s.reason, scsreturn = s.value, scsreturntext = s.text,
                scsend = greatest(s.ended, r.scsactlstart), optcounter = r.optcounter + 1,
                scscpu = coalesce(s.cpu, r.scscpu), scsmemory = coalesce(s.memory, r.scsmemory),
                scsstate = CASE WHEN s.reason IS NULL THEN 'C' ELSE 'CF' END,
                scsresult = CASE WHEN s.reason IS NULL THEN 'S' ELSE 'F' END
            FROM settled s WHERE r.scsinstrefnum BETWEEN s.run AND s.run)
        SELECT count(*) INTO v_count FROM settled;
        {_require_all(rows)}"""


def _require_all(rows: str) -> str:
    return f"""IF v_count <> json_array_length({rows}) THEN
                   RAISE 'a job changed while it ran; it will be read again' USING ERRCODE = '{CHANGED}';
               END IF;"""


def _take(source: str, changes: str, *, starts: str) -> str:
    of_row = [columns(NextRun)[field] for field in CLAIMED_FIELDS]
    of_job = [columns(Job)[field] for field in JobFacts._fields]
    needed = dict.fromkeys([*of_row, *COPIED_TO_HISTORY.split(", ")])
    return f"""
        RETURN QUERY WITH e AS ({source}),
        taken AS (
            UPDATE schactive a
            SET {changes}, {take_sql("v_now", _NEW_RUN_ID, starts)}
            FROM e, schconfig j
            WHERE {_STILL_OURS} AND j.sccjobrefnum BETWEEN a.scsjobnbr + 0 AND a.scsjobnbr + 0
            RETURNING {", ".join([*(f"a.{name}" for name in needed), *(f"j.{name}" for name in of_job)])}),
        begun AS (
            INSERT INTO schstatus (scsinstrefnum, scsstore, {COPIED_TO_HISTORY})
            SELECT scsrun, storeent_id, {COPIED_TO_HISTORY} FROM taken WHERE scsrun IS NOT NULL)
        SELECT {", ".join([*of_row, *of_job])} FROM taken;"""
