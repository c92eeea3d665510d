# Sourced by the other scripts, from the top of the checkout.

fail() {
    echo "$1" >&2
    exit 1
}

# python3 may be the system's old one, with a newer one installed beside it.
find_python() {
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    done
    fail "Scheduler Admin needs Python 3.11 or later, and found $(python3 --version 2>/dev/null || echo none)."
}

# Makes .venv if it is missing or broken, and installs the named requirements file if it has changed.
prepare_environment() {
    if ! [ -x .venv/bin/python ] || ! [ -x .venv/bin/pip ]; then
        find_python
        "$python" -c 'import ensurepip, venv' 2>/dev/null ||
            fail "This Python cannot make a virtual environment. On Debian or Ubuntu: sudo apt install $python-venv"
        "$python" -m venv --clear .venv
    fi
    wanted=$(cat requirements.txt "$1" | cksum)
    if [ "$wanted" != "$(cat ".venv/$1.installed" 2>/dev/null)" ]; then
        echo "Installing $1 into .venv ..." >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement "$1" >&2 ||
            fail "Installing $1 failed, for the reason above. Run this again to retry."
        echo "$wanted" >".venv/$1.installed"
    fi
}
