// What keeps a report from being read at this width, in words.
(width) => {
  const faults = new Set();
  if (document.documentElement.scrollWidth > width) faults.add("the page scrolls sideways");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const [node, element] = [texts.currentNode, texts.currentNode.parentElement];
    if (!element.checkVisibility()) continue;
    const size = parseFloat(getComputedStyle(element).fontSize) * (element.getScreenCTM?.().a ?? 1);
    for (const { 0: word, index } of node.data.matchAll(/[^\s-]+/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const boxes = [...range.getClientRects()];
      if (size < 12) faults.add(`${word} is small`);
      if (boxes.some((box) => box.left < 0 || box.right > width)) faults.add(`${word} is out of view`);
      if (word.length < 16 && boxes.length > 1) faults.add(`${word} is broken`);
    }
  }
  return [...faults];
}
