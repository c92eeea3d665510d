"""The running node: its loop, pools, workers, keeper and watcher."""
