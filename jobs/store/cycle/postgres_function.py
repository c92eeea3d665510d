"""The cycle as a PostgreSQL function.

A function keeps its plans without prepared statements, which PgBouncer would break, and can pin them:
tables here grow from empty to huge faster than their statistics. `BETWEEN x AND x` stands for `= x` so
that the only way to join is an index probe for each given row.
"""

from functools import cache
from zlib import crc32

from jobs.models import Job, NextRun, Run
from jobs.store.cycle.protocol import COPIED_TO_HISTORY, RESULT_FIELDS, WAITING_FIELDS, survey_sql, take_sql
from jobs.store.facts import CLAIMED_FIELDS, JobFacts
from jobs.store.rows import columns, postgres_types
from jobs.store.transactions import MARK

CHANGED, FENCED = "SC001", "SC002"
_SETTINGS = """
    SET plan_cache_mode = force_generic_plan SET jit = off
    SET enable_seqscan = off SET enable_bitmapscan = off SET lock_timeout = '20ms'"""


@cache
def function_name() -> str:
    """Named for its text, so that nodes of two releases can run side by side."""
    return f"sch_cycle_{crc32(create_function_sql('').encode()):08x}"


def create_function_sql(name: str) -> str:
    returned = [postgres_types(NextRun)[field] for field in CLAIMED_FIELDS]
    returned += [postgres_types(Job)[field] for field in JobFacts._fields]
    waiting = [columns(NextRun)[field] for field in WAITING_FIELDS]
    shape = ", ".join(f'"{field}" {postgres_types(NextRun)[field]}' for field in WAITING_FIELDS)
    still_ours = "a.scsinstrefnum BETWEEN e.id AND e.id AND a.optcounter = e.version"
    remove = f"""
        settled AS (DELETE FROM schactive a USING e WHERE {still_ours} RETURNING e.*, a.scsjobnbr),
        ended AS (UPDATE schconfig j SET sccactive = 'C', optcounter = coalesce(j.optcounter, 0) + 1 FROM settled s
                  WHERE s.ends_job AND j.sccjobrefnum BETWEEN s.scsjobnbr AND s.scsjobnbr)"""
    advance = f"""
        settled AS (UPDATE schactive a SET optcounter = a.optcounter + 1,
                           ({", ".join(waiting)}) = (SELECT * FROM json_to_record(e.next) AS n({shape}))
                    FROM e WHERE {still_ours} RETURNING e.*)"""
    approved = """
        e AS (SELECT * FROM json_to_recordset(p_starts)
              AS e(id bigint, version int, due timestamptz, start timestamptz, upcoming timestamptz))"""
    picked = """
        e AS (
            SELECT id, version, queue FROM (
                SELECT c.*, w.queue, w.most, row_number() OVER (PARTITION BY w.queue ORDER BY c.start, c.id) AS place
                FROM json_to_recordset(p_wants)
                     AS w(route text, priority int, start timestamptz, id bigint, queue text, most int),
                LATERAL (
                    SELECT scsinstrefnum AS id, optcounter AS version, scsprefstart AS start FROM schactive
                    WHERE scsroute = w.route AND scspriority = w.priority
                      AND (scsprefstart, scsinstrefnum) >= (w.start, w.id) AND scsprefstart <= v_horizon
                      AND v_commands ? scscommand
                    ORDER BY scsprefstart, scsinstrefnum LIMIT w.most FOR UPDATE SKIP LOCKED
                ) c
            ) candidates WHERE place <= most)"""
    is_fresh = "(a.scsfreshuntil IS NULL OR a.scsfreshuntil > greatest(v_now, a.scsprefstart))"
    return f"""
        CREATE OR REPLACE FUNCTION {name}(p_node bigint, p_epoch int, p_ticket bigint, p_lead float8,
                                          p_removals json, p_advances json, p_starts json, p_wants json)
        RETURNS TABLE ({", ".join(f"c{index} {kind}" for index, kind in enumerate(returned))})
        LANGUAGE plpgsql {_SETTINGS} AS $$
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
            IF p_removals IS NOT NULL THEN {_settle("p_removals", remove)} END IF;
            IF p_advances IS NOT NULL THEN {_settle("p_advances", advance)} END IF;
            IF p_starts IS NOT NULL THEN
                {_take(approved, "scsdue = e.due, scsprefstart = e.start, scsupcoming = e.upcoming", "TRUE", still_ours)}
                GET DIAGNOSTICS v_count = ROW_COUNT;
                {_require_all("p_starts")}
            END IF;
            IF p_wants IS NOT NULL THEN
                {_take(picked, "scsnode = p_node, scsticket = p_ticket, scsqueue = e.queue", is_fresh, still_ours)}
            END IF;
        END $$;

        CREATE OR REPLACE FUNCTION {name}_survey(p_node bigint, p_routes json)
        RETURNS TABLE (c0 text, c1 int, c2 timestamptz) LANGUAGE plpgsql {_SETTINGS} AS $$
        DECLARE v_commands jsonb := (SELECT commands FROM schnode WHERE id = p_node);
        BEGIN
            RETURN QUERY {survey_sql("SELECT json_array_elements_text(p_routes) AS route", "v_commands ? scscommand")};
            RETURN QUERY SELECT NULL::text, NULL::int, clock_timestamp();
        END $$"""


def _settle(rows: str, change_rows: str) -> str:
    shape = ", ".join(f'"{field}" {postgres_types(Run)[field]}' for field in RESULT_FIELDS)
    results = ", ".join(f'{columns(Run)[field]} = s."{field}"' for field in ("reason", "value", "text"))
    return f"""
        WITH e AS (SELECT * FROM json_to_recordset({rows})
                   AS e(id bigint, version int, run bigint, ends_job boolean, next json, {shape})),
        {change_rows},
        saved AS (
            UPDATE schstatus r SET {results}, scsend = greatest(s.ended, r.scsactlstart),
                   scscpu = coalesce(s.cpu, r.scscpu), scsmemory = coalesce(s.memory, r.scsmemory),
                   scsstate = CASE WHEN s.reason IS NULL THEN 'C' ELSE 'CF' END,
                   scsresult = CASE WHEN s.reason IS NULL THEN 'S' ELSE 'F' END, optcounter = r.optcounter + 1
            FROM settled s WHERE r.scsinstrefnum BETWEEN s.run AND s.run)
        SELECT count(*) INTO v_count FROM settled;
        {_require_all(rows)}"""


def _require_all(rows: str) -> str:
    return f"""IF v_count <> json_array_length({rows}) THEN
                   RAISE 'a job changed while it ran; the node will read it again' USING ERRCODE = '{CHANGED}';
               END IF;"""


def _take(source: str, changes: str, starts: str, still_ours: str) -> str:
    returned = [f"t.{columns(NextRun)[field]}" for field in CLAIMED_FIELDS]
    returned += [f"t.job_{index}" for index in range(len(JobFacts._fields))]
    of_job = ", ".join(
        f"j.{columns(Job)[field]} AS job_{index}" for index, field in enumerate(JobFacts._fields)
    )
    return f"""
        RETURN QUERY WITH {source},
        t AS (UPDATE schactive a SET {changes}, {take_sql("v_now", "nextval('schstatus_scsinstrefnum_seq')", starts)}
              FROM e, schconfig j WHERE {still_ours} AND j.sccjobrefnum BETWEEN a.scsjobnbr + 0 AND a.scsjobnbr + 0
              RETURNING a.*, {of_job}),
        begun AS (INSERT INTO schstatus (scsinstrefnum, scsstore, {COPIED_TO_HISTORY})
                  SELECT scsrun, job_{JobFacts._fields.index("store_id")}, {COPIED_TO_HISTORY}
                  FROM t WHERE scsrun IS NOT NULL)
        SELECT {", ".join(returned)} FROM t;"""
