# Sourced by the shell scripts, from the project's root. The work is in environment.py.

environment=$PWD/scripts/environment.py

# use_venv FOLDER EXTRAS [MORE FOR PIP]: make the environment if need be, and put it first on the PATH.
use_venv() {
    "${PYTHON:-python3}" "$environment" "$@"
    export PATH="$PWD/$1/bin:$PWD/$1/Scripts:$PATH"  # the second is Windows' name for it
}

# Give `python` a torch, by the smallest download that will do.
install_torch() {
    python "$environment" --torch
}
