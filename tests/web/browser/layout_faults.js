// What is wrong with the page as it is laid out now, in words.
() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const name = (element) => element.dataset.place ?? (element.className || element.textContent);
  const faults = [];

  const words = ".words, .reading :is(.line, .notes), .reminder";
  const parts = all(`.place, .plate, .caption, ${words}, .buttons > *, .status, .curve, .scrubber input, #tools > *`);
  const boxes = new Map([...parts, ...all("#alert")].map((element) => [element, element.getBoundingClientRect()]));
  const felt = document.querySelector(".board")?.getBoundingClientRect();
  const screen = new DOMRect(0, 0, visualViewport.width, visualViewport.height);
  const within = (box, outer) =>
    box.left >= outer.left && box.right <= outer.right && box.top >= outer.top && box.bottom <= outer.bottom;
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const overlaps = (a, b) => Math.min(shared(a, b, "left", "right"), shared(a, b, "top", "bottom")) > 1;
  const inkOf = (element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    const { x, y, width, height } = range.getBoundingClientRect();
    return new DOMRect(x, y + 0.2 * height, width, 0.6 * height); // digits and capitals fill only so much of a line
  };
  const slotNumberOf = (place) => {
    const [{ x, y }, style] = [place.getBoundingClientRect(), getComputedStyle(place, "::before")];
    const [left, top, width, height] = ["left", "top", "width", "height"].map((side) => parseFloat(style[side]));
    return style.display === "none" ? new DOMRect() : new DOMRect(x + left, y + top, width, height);
  };
  for (const [element, box] of boxes) {
    if (!within(box, element.closest(".board") ? felt : screen)) faults.push(`${name(element)} is out of view`);
  }
  parts.forEach((element, index) => {
    for (const other of parts.slice(0, index)) {
      if (overlaps(boxes.get(element), boxes.get(other))) faults.push(`${name(element)} overlaps ${name(other)}`);
    }
  });
  for (const plate of all(".plate")) {
    if (plate.scrollWidth > plate.clientWidth + 1) faults.push(`${plate.textContent} does not fit its plate`);
  }
  for (const badge of all(".badge")) {
    for (const place of all(".place")) {
      if (overlaps(badge.getBoundingClientRect(), boxes.get(place))) faults.push(`a badge covers ${name(place)}`);
    }
  }
  for (const rank of all(".hand :is(.rank, .number)")) {
    const place = rank.closest(".place");
    if (overlaps(inkOf(rank), slotNumberOf(place))) faults.push(`the number of ${name(place)} covers its rank`);
    if (!within(inkOf(rank), boxes.get(place))) faults.push(`the rank of ${name(place)} does not fit its card`);
    const [number, own] = [getComputedStyle(place, "::before"), getComputedStyle(rank)];
    const rivalsRank = number.display !== "none" && 1.5 * parseFloat(number.fontSize) > parseFloat(own.fontSize);
    if (rivalsRank) faults.push(`the number of ${name(place)} is nearly as large as its rank`);
  }
  for (const cell of all(".sheet :is(th, td):not(:empty) + :is(th, td):not(:empty)")) {
    const [before, own] = [inkOf(cell.previousSibling), inkOf(cell)];
    const least = cell.closest("thead") ? 8 : 2;
    if (own.left - before.right < least) faults.push(`${cell.textContent} runs into its neighbour on the sheet`);
  }
  for (const sheet of all(".scrolls")) {
    if (sheet.scrollWidth > sheet.clientWidth) faults.push("the sheet scrolls sideways");
  }
  if (felt && !within(felt, screen)) faults.push("the felt is out of view");
  if (document.documentElement.scrollWidth > screen.width) faults.push("the page scrolls sideways");

  for (const element of all("main *, nav *, #alert *")) {
    const hasText = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    const slotNumber = element.dataset.slot && getComputedStyle(element, "::before");
    const styles = [hasText && getComputedStyle(element), slotNumber];
    const sizes = styles.filter(Boolean).map((style) => parseFloat(style.fontSize));
    if (sizes.some((size) => size < 12)) faults.push(`${name(element)} has small text`);
  }
  return faults;
}
