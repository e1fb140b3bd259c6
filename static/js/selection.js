// Keeps a reader's selection while the text under it is drawn again, as when "**a" becomes bold.

// Markup comes and goes, so a place is known by the other characters before it in its block.
const CONTENT = /[^\s*_~`[\]|#>-]/g;

export function keepingSelection(container, change) {
  const selection = getSelection();
  if (selection.isCollapsed || !selection.containsNode(container, true)) return change();
  const range = selection.getRangeAt(0);
  const before = range.toString();
  const isBackward = selection.anchorNode === range.endContainer && selection.anchorOffset === range.endOffset;
  const start = placeOf(container, range.startContainer, range.startOffset);
  const end = placeOf(container, range.endContainer, range.endOffset);
  change();
  if (range.toString() === before) return;
  const points = [
    (start && pointAt(container, start, 1)) ?? [range.startContainer, range.startOffset],
    (end && pointAt(container, end, 0)) ?? [range.endContainer, range.endOffset],
  ];
  selection.setBaseAndExtent(...(isBackward ? points.reverse() : points).flat());
}

function placeOf(container, node, offset) {
  const block = [...container.children].findIndex((child) => child.contains(node));
  if (block < 0) return null;
  const lead = new Range();
  lead.setStart(container, block);
  lead.setEnd(node, offset);
  return { block, count: lead.toString().match(CONTENT)?.length ?? 0 };
}

// A start lies before the next character that counts (`ahead` is 1), an end after the last one.
function pointAt(container, { block, count }, ahead) {
  if (count + ahead === 0) return block <= container.children.length ? [container, block] : null;
  const texts = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
  texts.currentNode = container.children[block] ?? container;
  let left = count + ahead;
  while (texts.nextNode()) {
    for (const { index } of texts.currentNode.data.matchAll(CONTENT)) {
      if (--left === 0) return [texts.currentNode, index + 1 - ahead];
    }
  }
  return null;
}
