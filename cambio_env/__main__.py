"""`python -m cambio_env`."""

from cambio_env.cli import main

if __name__ == "__main__":
    main()
