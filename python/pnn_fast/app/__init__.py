"""The web app: a face of the workflow layer for people who write no code."""

from pnn_fast.extras import require


def launch(host: str = "127.0.0.1", port: int = 8501) -> None:
    """Serve the app until interrupted.

    Parameters
    ----------
    host : str, default="127.0.0.1"
        The address to listen on. By default, only this computer can connect.
    port : int, default=8501
    """
    require("app")
    from pnn_fast.app.server import serve

    serve(host, port)
