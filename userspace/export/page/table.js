// SPDX-License-Identifier: GPL-2.0-or-later
// A table with a row for each of some functions. It is one stop for Tab, and arrows move inside it.

class FunctionRows {
  // It shows `rowsAtFirst` rows, and more on request. onPick takes a frame.
  constructor(table, rowsAtFirst, onPick) {
    Object.assign(this, {body: table.tBodies[0], rowsAtFirst, onPick});
    this.body.onclick = event => event.target.closest('tr')?.act?.();
    this.body.onkeydown = event => this.press(event);
  }

  // Each item has a `frame`, and cellsOf(item) makes its `columns` cells.
  show(items, columns, cellsOf) {
    Object.assign(this, {items, columns, cellsOf});
    this.body.replaceChildren();
    this.extend(this.rowsAtFirst);
    if (items.length === 0) this.body.append(this.remark('nothing'));
    else this.body.rows[0].tabIndex = 0;
  }

  remark(text) {
    return element('tr', {}, element('td', {colSpan: this.columns, className: 'quiet remark'}, text));
  }

  extend(rows) {
    const {body, items} = this;
    body.querySelector('.more')?.remove();
    for (const item of items.slice(body.rows.length, rows)) {
      body.append(element('tr', {tabIndex: -1, frame: item.frame, act: () => this.onPick(item.frame)}, ...this.cellsOf(item)));
    }
    if (rows >= items.length) return;
    const act = () => {
      this.extend(4 * rows);
      body.rows[rows].focus();
    };
    body.append(Object.assign(this.remark(`and ${count(items.length - rows)} more`), {className: 'more', tabIndex: -1, act}));
  }

  // Marks the row of a function, and scrolls to it if it is out of view.
  mark(frame) {
    for (const row of this.body.rows) {
      row.ariaCurrent = row.frame === frame ? 'true' : null;
      if (row.frame !== frame) continue;
      const {top, bottom} = row.getBoundingClientRect(), box = row.closest('.scroll').getBoundingClientRect();
      if (top < box.top + (this.body.parentNode.tHead?.offsetHeight ?? 0) - 1 || bottom > box.bottom) centre(row);
    }
  }

  // Returns whether there is a row to take the focus.
  focus() {
    const row = this.body.querySelector('[tabindex]');
    row?.focus();
    return row !== null;
  }

  press(event) {
    const row = event.target;
    const action = {
      ArrowDown: () => row.nextSibling?.focus(),
      ArrowUp: () => row.previousSibling?.focus(),
      Enter: () => row.act(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
