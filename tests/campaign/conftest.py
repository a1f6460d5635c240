from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(scope="module")
def stories(request, tmp_path_factory):
    """Start every selected `story` of a module at once, as they mostly wait. Gives each one's future."""
    items = (item for item in request.session.items if item.module is request.module)
    selected = [item.callspec.params["story"] for item in items if "story" in item.fixturenames]
    with ThreadPoolExecutor(6) as pool:
        yield {story: pool.submit(story, tmp_path_factory.mktemp(story.__name__)) for story in selected}
