"""Every write, by stage: defining, planning, claiming, finishing, control and recovery."""
