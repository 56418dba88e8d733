// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph, on a canvas as large as its window.

const ROW = 18;
const NARROWEST = 0.7;

const themeColour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Sizes a canvas for the screen's pixels, which also clears it.
function contextOf(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// A name in at most `room` letters. A C++ name first loses its parameters and template arguments,
// and then its outer scopes.
function fitted(name, room) {
  if (name.length > room && name.includes('::')) {
    name = name.replaceAll('(anonymous namespace)::', '');
    for (let longer; name !== longer;) [longer, name] = [name, name.replace(/(?<!operator)(<[^<>]*>|\([^()]*\))/g, '')];
    name = name.replace(/( const| &+| \[clone .*)+$/, '').replace(/^[^{]*(?<!operator) /, '');
    while (name.length > room && name.includes('::')) name = name.slice(name.indexOf('::') + 2);
  }
  return name.length > room ? `${name.slice(0, room - 1)}…` : name;
}

class Flame {
  matches = null;

  constructor(model, view, status, onPick) {
    Object.assign(this, {model, view, status, onPick, canvas: view.querySelector('canvas')});
    view.onscroll = () => this.draw();
    view.onmousemove = event => this.describe(this.boxAt(event) ?? this.cursor);
    view.onmouseleave = () => this.describe(this.cursor);
    view.onclick = event => this.zoomTo(this.boxAt(event));
    view.onkeydown = event => this.press(event);
  }

  // Stays zoomed on the same path, as far as that still exists.
  show(isInverted) {
    const path = [];
    for (let box = this.zoom; isInverted === this.isInverted && box?.parent; box = box.parent) path.unshift(box.frame);
    this.isInverted = isInverted;
    this.zoom = this.root = isInverted ? LeafFirstBox.root(this.model) : new CallerFirstBox(this.model);
    for (const frame of path) {
      const child = this.zoom.children.find(box => box.frame === frame);
      if (!child) break;
      this.zoom = child;
    }
    this.cursor = this.zoom;
    this.layOut();
  }

  layOut() {
    const width = this.view.clientWidth, scale = width / this.zoom.weight;
    this.rows = [];
    const place = (box, x, size) => (this.rows[box.depth] ??= []).push({box, x, size});
    for (let box = this.zoom; box; box = box.parent) place(box, 0, width);
    for (let depth = this.zoom.depth; depth < this.rows.length; depth++) {
      for (let {box, x} of this.rows[depth]) {
        for (const child of box.children) {
          if (child.weight * scale >= NARROWEST) place(child, x, child.weight * scale);
          x += child.weight * scale;
        }
      }
    }
    this.canvas.parentNode.style.height = `${this.rows.length * ROW}px`;
    if (this.view.clientWidth < width) return this.layOut();  // A scroll bar has come.
    this.draw();
    this.describe(this.cursor);
  }

  // The name of a colour, and how strongly to lay it on.
  paint(box) {
    const {model} = this;
    if (this.matches?.[box.frame]) return ['match', 1];
    if (!model.before) {
      return [model.kind(box.frame), (model.isInlined(box.frame) ? 0.6 : 1) - 0.2 * (Math.abs(box.frame) * 0.618 % 1)];
    }
    const now = model.now.share(box.weight), before = model.before.share(box.before);
    if (!model.isBeyondNoise(now, before)) return ['same', 1];
    return [now > before ? 'grew' : 'shrank', 0.35 + 0.65 * Math.abs(now - before) / Math.max(now, before)];
  }

  draw() {
    const {clientWidth, clientHeight, scrollTop} = this.view;
    this.canvas.style.height = `${clientHeight}px`;
    const context = contextOf(this.canvas, clientWidth, clientHeight);
    const colours = {}, colour = name => colours[name] ??= themeColour(name);
    context.font = '11px ui-monospace, "DejaVu Sans Mono", Menlo, monospace';
    context.strokeStyle = colour('text');
    const letter = context.measureText('m').width;
    const first = Math.floor(scrollTop / ROW);
    for (const {box, x, size} of this.rows.slice(first, first + clientHeight / ROW + 2).flat()) {
      const y = box.depth * ROW - scrollTop, [name, strength] = this.paint(box);
      context.globalAlpha = strength * (box.depth < this.zoom.depth ? 0.5 : 1);
      context.fillStyle = colour(name);
      context.fillRect(x, y, size > 3 ? size - 1 : size, ROW - 1);
      context.globalAlpha = 1;
      if (box === this.cursor && box.parent) context.strokeRect(x + 0.5, y + 0.5, size - 2, ROW - 2);
      const room = Math.floor((size - 7) / letter);
      if (room < 3) continue;
      context.fillStyle = colour('text');
      context.fillText(fitted(this.model.name(box.frame), room), x + 3, y + 12.5, size - 5);
    }
  }

  describe(box) {
    const {model} = this;
    const before = model.before ? ` (before: ${percent(model.before.share(box.before))})` : '';
    this.status.textContent = this.status.title = box.weight === 0 ? 'No samples match.' :
        [percent(model.now.share(box.weight)) + before, model.image(box.frame), model.label(box.frame)]
            .filter(Boolean).join(' · ');
  }

  boxAt(event) {
    const {left, top} = this.view.getBoundingClientRect(), at = event.clientX - left;
    const row = this.rows[Math.floor((event.clientY - top + this.view.scrollTop) / ROW)];
    return row?.find(({x, size}) => at >= x && at < x + size)?.box;
  }

  zoomTo(box) {
    if (!box) return;
    this.zoom = this.cursor = box;
    this.layOut();
    if (this.model.kind(box.frame) !== 'thread') this.onPick(box.frame);
  }

  moveTo(box) {
    if (!box) return;
    this.cursor = box;
    const {view} = this, y = box.depth * ROW;
    view.scrollTop = Math.min(y, Math.max(view.scrollTop, y + ROW - view.clientHeight));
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
      Enter: () => this.zoomTo(cursor),
      Escape: () => this.zoomTo(this.root),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
