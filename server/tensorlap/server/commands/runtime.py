import sys


def runtime() -> None:
    """Print the folder of tensorlap's own runtime, an npm package for your app."""
    from tensorlap.server.page_files import RUNTIME_FOLDER, require_page

    require_page()
    sys.stdout.write(f"{RUNTIME_FOLDER}\n")
