def start() -> None:
    """Load the command line, which takes long enough for a Ctrl-C to land in it, and run it."""
    try:
        from haarpoon.cli import run
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    run()


if __name__ == "__main__":
    start()
