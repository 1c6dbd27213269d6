"""A page object for Neo4j Browser."""

TIMEOUT_MS = 90_000


class Neo4jBrowser:
    def __init__(self, page, shop):
        self.page = page
        connection = shop.connection(show_password=True).set_index("item")["value"]
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(connection["browser"])
        page.get_by_test_id("username").fill(connection["username"])
        page.get_by_test_id("password").fill(connection["password"])
        page.get_by_test_id("connect").click()
        page.get_by_text("You are connected as user").wait_for()

    @property
    def newest_frame(self):
        return self.page.get_by_test_id("frame").first

    def submit_query(self, text):
        self.page.locator("#monaco-main-editor").click()
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Control+Enter")

    def drop_file(self, path):
        """Drop a file on the window, with the events that Chromium receives from the operating system."""
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        # Chromium refuses a drop if the element under the pointer has just been replaced, as happens while a frame
        # loads. The sidebar is never replaced.
        box = self.page.get_by_test_id("navigationFavorites").bounding_box()
        position = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        # The first dragOver enters the page's element, and only the second lets the page accept the drop.
        for event_type in ("dragEnter", "dragOver", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": event_type, "data": data, **position})

    def toggle_favorites(self):
        self.page.get_by_test_id("navigationFavorites").click()

    def run_favorite(self, folder, name):
        """Run a favorite in a collapsed folder of the open drawer, and collapse the folder again."""
        folder_label = self.page.get_by_test_id(f"expandFolder-{folder}")
        folder_label.click()
        title = self.page.get_by_test_id(f"scriptTitle-{name}")
        title.locator("..").get_by_test_id("savedScriptsButton-Run").click()
        folder_label.click()
