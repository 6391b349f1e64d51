"""Where Vite puts the built page."""

from pathlib import Path

from tensorlap.common.errors import UserError

PAGE_FOLDER = Path(__file__).with_name("page")
RUNTIME_FOLDER = PAGE_FOLDER / "runtime"
SHIP_FOLDER = PAGE_FOLDER / "ship"


def require_page() -> None:
    if not (PAGE_FOLDER / "index.html").is_file():
        raise UserError("The page is not built. Run `npm start` in the checkout, or install tensorlap from a wheel.")
