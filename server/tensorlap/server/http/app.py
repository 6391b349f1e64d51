from flask import Flask

from tensorlap.server.http import errors, files, guards
from tensorlap.server.http.api import api
from tensorlap.server.http.context import Context

MAX_BODY_BYTES = 4 * 2**20


def create_app(context: Context) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.extensions["tensorlap"] = context
    app.before_request(guards.refuse_other_sites)
    app.before_request(guards.admit_guest)
    app.after_request(guards.add_security_headers)
    app.register_error_handler(Exception, errors.as_json)
    app.register_blueprint(api.blueprint)
    app.register_blueprint(files.blueprint)
    return app
