"""The "feedline" logger."""


def log_warning(text: str) -> None:
    import logging  # which most jobs never need, and which would delay their first batch

    logging.getLogger("feedline").warning("%s", text)
