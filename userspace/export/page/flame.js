// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph, on a canvas as large as its window.

const ROW = 18;
const NARROWEST = 0.7;
// A box that the page leads to is made at least this wide.
const READABLE = 80;

// A short name in at most `room` letters. It first loses its outer scopes.
function fitted(name, room) {
  while (name.length > room && name.includes('::')) name = name.slice(name.indexOf('::') + 2);
  return name.length > room ? `${name.slice(0, room - 1)}…` : name;
}

class Flame {
  matches = null;
  picked = -1;

  // onZoom(box) asks for a zoom, which then comes through zoomTo().
  constructor(view, status, onZoom) {
    Object.assign(this, {view, status, onZoom, canvas: view.querySelector('canvas')});
    view.onscroll = () => this.draw();
    view.onmousemove = event => this.describe(this.boxAt(event) ?? this.cursor);
    view.onmouseleave = () => this.describe(this.cursor);
    view.onclick = event => this.boxAt(event) && onZoom(this.boxAt(event));
    view.onkeydown = event => this.press(event);
  }

  // Call zoomTo() next.
  show(sums, isInverted) {
    this.sums = sums;
    this.root = isInverted ? LeafFirstBox.root(sums) : new CallerFirstBox(sums);
  }

  zoomTo(path) {
    this.cursor = this.zoom = this.root.find(path);
    this.layOut();
    this.moveTo(this.cursor);
  }

  // The zoom at which a box can be read: the present one if that will do, or else the least.
  zoomFor(box) {
    const fitting = box.line.filter(above => box.weight / above.weight * this.view.clientWidth >= READABLE);
    return fitting.includes(this.zoom) ? this.zoom : fitting[0] ?? box;
  }

  layOut() {
    const width = this.view.clientWidth, scale = width / this.zoom.weight;
    this.rows = [];
    const place = (box, x, size) => (this.rows[box.depth] ??= []).push({box, x, size});
    for (const box of this.zoom.line) place(box, 0, width);
    for (let depth = this.zoom.depth; depth < this.rows.length; depth++) {
      for (let {box, x} of this.rows[depth]) {
        for (const child of box.children) {
          if (child.weight * scale >= NARROWEST) place(child, x, child.weight * scale);
          x += child.weight * scale;
        }
      }
    }
    this.canvas.parentNode.style.height = `${this.rows.length * ROW}px`;
    if (this.view.clientWidth < width) this.layOut();  // A scroll bar has come.
  }

  // The name of a colour, and how strongly to lay it on.
  paint(box) {
    const {recording, comparison} = this.sums;
    if (this.matches?.[box.frame]) return ['match', 1];
    if (!comparison) {
      const {kind, isInlined} = recording.frame(box.frame);
      return [kind, (isInlined ? 0.6 : 1) - 0.2 * (Math.abs(box.frame) * 0.618 % 1)];
    }
    const verdict = comparison.verdict(box.cost), [before, after] = comparison.amounts(box.cost);
    return [verdict, verdict === 'same' ? 1 : 0.35 + 0.65 * Math.abs(after - before) / Math.max(after, before)];
  }

  draw() {
    const {clientWidth, clientHeight, scrollTop} = this.view;
    this.canvas.style.height = `${Math.min(clientHeight, this.rows.length * ROW)}px`;
    const context = contextOf(this.canvas, clientWidth, this.canvas.clientHeight);
    const colours = {}, colour = name => colours[name] ??= themeColour(name);
    context.font = '11px ui-monospace, "DejaVu Sans Mono", Menlo, monospace';
    const letter = context.measureText('m').width;
    const first = Math.floor(scrollTop / ROW);
    for (const {box, x, size} of this.rows.slice(first, first + clientHeight / ROW + 2).flat()) {
      const y = box.depth * ROW - scrollTop, [name, strength] = this.paint(box);
      context.globalAlpha = strength * (box.depth < this.zoom.depth ? 0.5 : 1);
      context.fillStyle = colour(name);
      context.fillRect(x, y, size > 3 ? size - 1 : size, ROW - 1);
      context.globalAlpha = 1;
      if (box.parent && (box === this.cursor || box.frame === this.picked)) {
        context.strokeStyle = colour(box === this.cursor ? 'text' : 'accent');
        context.lineWidth = box === this.cursor ? 2 : 1;
        context.strokeRect(x + 0.5, y + 0.5, Math.max(size - 2, 0.1), ROW - 2);
      }
      const room = Math.floor((size - 7) / letter);
      if (room < 3) continue;
      context.fillStyle = colour('text');
      context.fillText(fitted(this.sums.recording.frame(box.frame).short, room), x + 3, y + 12.5, size - 5);
    }
  }

  describe(box) {
    const {image, name, label} = this.sums.recording.frame(box.frame);
    this.status.title = name;
    this.status.textContent = box.cost.isEmpty ? 'No samples match.' :
        [this.sums.describe(box.cost), image, label].filter(Boolean).join(' · ');
  }

  boxAt(event) {
    const {left, top} = this.view.getBoundingClientRect(), at = event.clientX - left;
    const row = this.rows[Math.floor((event.clientY - top + this.view.scrollTop) / ROW)];
    return row?.find(({x, size}) => at >= x && at < x + size)?.box;
  }

  // Scrolls so that the box shows, with a few rows around it.
  moveTo(box) {
    if (!box) return;
    this.cursor = box;
    const {view} = this, y = box.depth * ROW, margin = Math.min(3 * ROW, (view.clientHeight - ROW) / 2);
    view.scrollTop = Math.min(y - margin, Math.max(view.scrollTop, y + ROW + margin - view.clientHeight));
    this.draw();
    this.describe(box);
  }

  press(event) {
    const {cursor} = this, boxesAt = depth => (this.rows[depth] ?? []).map(placed => placed.box);
    const row = boxesAt(cursor.depth);
    const action = {
      ArrowUp: () => this.moveTo(cursor.parent),
      ArrowDown: () => this.moveTo(boxesAt(cursor.depth + 1).filter(box => box.parent === cursor)
          .sort((a, b) => b.weight - a.weight)[0]),
      ArrowLeft: () => this.moveTo(row[row.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveTo(row[row.indexOf(cursor) + 1]),
      Enter: () => this.onZoom(cursor),
      Escape: () => this.onZoom(this.root),
    }[event.key];
    if (!action || event.altKey) return;
    event.preventDefault();
    action();
  }
}
