from lmcore import store


def language_models():
    names = (name for name in store.shipped_names() if not name.startswith(store.DEMO))
    return [name for name in names if store.card_of(name).task == "next-token"]
