# Sourced by the other scripts, from the project's root.

# use_venv FOLDER EXTRAS [MORE FOR PIP]: make the environment if need be, and put it first on the PATH.
use_venv() {
    local folder=$1 extras=$2
    local stamp="$folder/.installed-$extras"
    if [ ! -x "$folder/bin/pip" ]; then
        "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
            echo "error: cambio-env needs Python 3.11 or later: set PYTHON to one" >&2
            exit 2
        }
        "${PYTHON:-python3}" -m venv "$folder"
    fi
    export PATH="$PWD/$folder/bin:$PATH"
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Installing cambio-env[$extras] into $folder" >&2
        case ",$extras," in
            *,train,* | *,bench,* | *,rllib,* | *,tianshou,* | *,torchrl,*) python -m pip install --quiet -r scripts/torch-pin.txt ;;
        esac
        python -m pip install --quiet --constraint scripts/torch-pin.txt --editable ".[$extras]" "${@:3}"
        cp pyproject.toml "$stamp"
    fi
}
