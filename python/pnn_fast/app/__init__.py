"""The web app: a face of the workflow layer for people who write no code."""

from importlib.util import find_spec


def launch(host: str = "127.0.0.1", port: int = 8501) -> None:
    """Serve the app until interrupted.

    Parameters
    ----------
    host : str, default="127.0.0.1"
        The address to listen on. By default, only this computer can connect.
    port : int, default=8501
    """
    if find_spec("streamlit") is None:
        raise ModuleNotFoundError(
            'This needs the app extra: pip install "pnn-fast[app]"', name="streamlit"
        )
    from pnn_fast.app.server import serve

    serve(host, port)
