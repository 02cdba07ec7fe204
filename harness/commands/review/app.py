"""The review page's addresses, and the checks that keep other sites and users out."""

import math
import mimetypes
import secrets
import threading
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask, Response, abort, request

from callmark.commands.review import media
from callmark.commands.review.session import Json, Session
from callmark.contract.errors import InputError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MOST_REQUEST_BYTES = 4096
_ID = "int(max=9000000000000000000)"


def _field(name: str, *kinds: type) -> Any:
    """A field of the request's JSON, which must be one of these kinds."""
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        abort(400)
    return body.get(name)


def create_app(
    session: Session, secret: str, learn: Callable[[int], Json], changed: Callable[[], None]
) -> Flask:
    """The web application, which serves only under /`secret`/.

    Args:
        session: The project under review.
        secret: A text that nobody else can guess.
        learn: Learns the target with the given id again.
        changed: Is called after each change to the project.
    """
    # Windows' registry may call these plain text, and the browser would then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_REQUEST_BYTES
    app.register_blueprint(_routes(session, learn), url_prefix=f"/{secret}")

    @app.before_request
    def refuse_strangers() -> None:
        # The Host check stops DNS rebinding, in which another site's name is pointed at this machine.
        port = request.environ["SERVER_PORT"]
        is_local = request.headers.get("Host") in (f"127.0.0.1:{port}", f"localhost:{port}")
        origin = request.headers.get("Origin")
        is_own_page = origin == f"http://{request.host}" if origin else request.method in ("GET", "HEAD")
        knows_secret = secrets.compare_digest(request.path.split("/")[1].encode(), secret.encode())
        if not (is_local and is_own_page and knows_secret):
            abort(403, "Open the address that `callmark review` printed. It is new at each start.")

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        if request.method == "POST" and response.status_code == 200:
            changed()
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[Json, int]:
        return {"error": str(error)}, 409

    return app


def _routes(session: Session, learn: Callable[[int], Json]) -> Blueprint:
    routes, lock = (
        Blueprint("review", __name__, static_folder="page", static_url_path="/page"),
        threading.Lock(),
    )

    @routes.get("/")
    def page() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/targets")
    def targets() -> Json:
        with lock:
            return {"project": session.project.files.parent.name, "targets": session.targets()}

    @routes.get(f"/targets/<{_ID}:target>")
    def one_target(target: int) -> Json:
        with lock:
            return session.target(target)

    @routes.get(f"/targets/<{_ID}:target>/next")
    def next_candidates(target: int) -> Json:
        with lock:
            return session.next(target, request.args.get("sample") == "true")

    @routes.get(f"/targets/<{_ID}:target>/quality")
    def quality(target: int) -> Json:
        with lock:
            return session.quality(target, request.args.get("wanted", 0.9, float))

    @routes.post(f"/targets/<{_ID}:target>/undo")
    def undo(target: int) -> Json:
        with lock:
            return session.undo(target)

    @routes.post(f"/targets/<{_ID}:target>/threshold")
    def threshold(target: int) -> Json:
        value = _field("threshold", float, int, type(None))
        if value is not None and not math.isfinite(value):
            abort(400)
        with lock:
            session.set_threshold(target, value)
        return {}

    @routes.post(f"/targets/<{_ID}:target>/learn")
    def learn_again(target: int) -> Json:
        return learn(target)

    @routes.post(f"/candidates/<{_ID}:number>/verdict")
    def judge(number: int) -> Json:
        with lock:
            session.judge(number, _field("verdict", str), _field("is_sample", bool))
        return {}

    @routes.get(f"/candidates/<{_ID}:number>/<any(picture, sound):kind>")
    @routes.get(f"/targets/<{_ID}:target>/examples/<{_ID}:number>/<any(picture, sound):kind>")
    def picture_or_sound(number: int, kind: str, target: int | None = None) -> Response:
        with lock:
            excerpt, scale = (
                session.example_excerpt(target, number) if target else session.candidate_excerpt(number)
            )
        is_wide = request.args.get("wide") == "true"
        if kind == "picture":
            response = Response(media.picture(excerpt, scale, is_wide), mimetype="image/png")
        else:
            speed = 1.0 if request.args.get("natural") == "true" else scale.speed
            response = Response(media.sound(excerpt, scale, is_wide, speed), mimetype="audio/wav")
        # The page loads the next candidate's picture ahead of time.
        response.headers["Cache-Control"] = "private, max-age=600"
        return response

    return routes
