import time


def wait_for(condition, timeout=60, what=None):
    """Poll until `condition()` is true, and return its value. The limit is generous: it asserts no speed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting for {what or condition.__code__}")
        time.sleep(0.03)
    return value
