from flask import Flask

from tensorlap.server.http import errors, files, guards
from tensorlap.server.http.context import Context
from tensorlap.server.http.routes import api
from tensorlap.server.limits import BODY_BYTES


def create_app(context: Context) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = BODY_BYTES
    app.url_map.merge_slashes = False
    app.extensions["tensorlap"] = context
    app.before_request(guards.start_clock)
    app.before_request(guards.refuse_other_sites)
    app.after_request(guards.log_request)
    app.after_request(guards.add_security_headers)
    app.register_error_handler(Exception, errors.as_json)
    app.register_blueprint(api.blueprint)
    app.register_blueprint(files.blueprint)
    return app
