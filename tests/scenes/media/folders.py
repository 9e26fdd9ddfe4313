def snapshot(folder):
    """Every name under a folder, with each file's bytes."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
