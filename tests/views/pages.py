"""Finding things on a page."""

# The share of a canvas that is clearly coloured, which grid lines and labels are not.
COLOURED = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let i = 0; i < data.length; i += 4) count += data[i + 3] > 30 && Math.abs(data[i] - data[i + 2]) > 60;
  return count / (data.length / 4);
}"""


def card(page, title):
    return page.locator("section.card", has=page.get_by_role("heading", name=title))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tip_at(page, title, across, up=0.6):
    """Both are shares of the plot's size."""
    area = card(page, title).locator(".u-over").first
    box = area.bounding_box()
    area.hover(position={"x": across * box["width"], "y": (1 - up) * box["height"]})
    return card(page, title).locator(".tip").first
