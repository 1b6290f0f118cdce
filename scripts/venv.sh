# Sourced by the other scripts, from the project's root.

pinned_torch=$(sed -n 's/^torch==//p' scripts/torch-pin.txt)
lowest_torch=$(grep -o '"torch>=[0-9.]*' pyproject.toml | sed -n '1s/.*=//p')

# use_venv FOLDER EXTRAS [MORE FOR PIP]: make the environment if need be, and put it first on the PATH.
use_venv() {
    local folder=$1 extras=$2
    local stamp="$folder/.installed-$extras" held="$folder/constraints-torch.txt"
    [ -x "$folder/bin/pip" ] || make_venv "$folder"
    export PATH="$PWD/$folder/bin:$PATH"
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Installing cambio-env[$extras] into $folder. pip downloads the dependencies: some hundreds of MB." >&2
        : >"$held"
        case ",$extras," in
            *,train,* | *,bench,* | *,minari,* | *,rllib,* | *,tianshou,* | *,torchrl,*)
                install_torch
                echo "torch==$(usable_torch python)" >"$held"  # so that no other package swaps it for a larger one
                ;;
        esac
        python -m pip install --quiet --constraint "$held" --editable ".[$extras]" "${@:3}"
        cp pyproject.toml "$stamp"
    fi
}

make_venv() {
    local python=${PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || {
        echo "error: cambio-env needs Python 3.11 to 3.14: set PYTHON to one" >&2
        exit 2
    }
    # The other environments are for measuring, and stay isolated. One venv cannot see another's packages.
    if [ "$1" = .venv ] && "$python" -c 'import sys; sys.exit(sys.prefix != sys.base_prefix)' &&
        usable_torch "$python" >/dev/null; then
        echo "$python has torch, so $1 will share its packages." >&2
        "$python" -m venv --system-site-packages "$1"
    else
        "$python" -m venv "$1"
    fi
}

# usable_torch PYTHON: print the version of its torch. Fails if it has none that pyproject.toml allows.
usable_torch() {
    "$1" -c '
import importlib.metadata, re, sys
found = importlib.metadata.version("torch")
have, need = ([*map(int, re.findall(r"\d+", version)[:2])] for version in (found, sys.argv[1]))
print(found) if have >= need else sys.exit(1)' "$lowest_torch" 2>/dev/null
}

# Give `python` a torch, by the smallest download that will do.
install_torch() {
    local found size="a few hundred MB at most"
    if found=$(usable_torch python); then
        echo "Using torch $found, which is already installed." >&2
        return
    fi
    if [ "$(uname -s)" = Linux ]; then
        echo "Looking for the CPU build of torch $pinned_torch: $size." >&2
        if try_torch "torch==$pinned_torch+cpu"; then return; fi
        echo "pip's index has none. To get it, press Ctrl-C and set PIP_EXTRA_INDEX_URL to the CPU index on PyTorch's install page." >&2
        size="SEVERAL GB, with its CUDA libraries"
    fi
    echo "Downloading torch $pinned_torch: $size." >&2
    if try_torch "torch==$pinned_torch"; then return; fi
    echo "There is no torch $pinned_torch for this machine. Downloading the newest from $lowest_torch on instead: $size." >&2
    if try_torch "torch>=$lowest_torch"; then return; fi
    echo "error: pip finds no torch $lowest_torch or later: it is offline, or there is none for this machine and Python." >&2
    echo "Everything but training works without torch: pip install ." >&2
    exit 2
}

# try_torch REQUIREMENT: fails if pip finds no such version. Any other failure is no reason to try another, and exits.
try_torch() {
    local said
    if said=$(python -m pip install --quiet "$1" 2>&1); then return; fi
    # The second is pip's wording when its configuration has a constraint on torch.
    case $said in *"No matching distribution found for torch"* | *"Cannot install torch"*) return 1 ;; esac
    echo "$said" >&2
    exit 1
}
