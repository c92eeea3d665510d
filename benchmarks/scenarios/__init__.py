"""Every scenario, by the name that the command line takes."""

from benchmarks.scenarios import actions, drain, features, growth, idle, pages, punctuality, scale, transfer

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        drain.TEN_IN_FLIGHT,
        drain.AT_BEST,
        drain.ON_SQLITE,
        scale.SCALE,
        punctuality.LATENESS,
        punctuality.CALL_TO_START,
        punctuality.STEADY,
        idle.IDLE,
        growth.GROWTH,
        features.FEATURES,
        transfer.TRANSFER,
        pages.SCENARIO,
        actions.ACTIONS,
    )
}
