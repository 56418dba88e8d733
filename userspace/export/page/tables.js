// SPDX-License-Identifier: GPL-2.0-or-later
// The table of functions, and the callers, callees and source of one. Names are untrusted, so
// they only ever become text nodes.

const MOST_ROWS = 300;
const MOST_ARCS = 12;

const byId = id => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shareCell(share, text = percent(share)) {
  const cell = element('td', {className: 'number'}, text), filled = percent(Math.abs(share));
  cell.style.background = `linear-gradient(to left, var(--heat) ${filled}, transparent ${filled})`;
  return cell;
}

const textCell = (text, className = '') => element('td', {className, title: text}, text);

class Tables {
  sortedBy = 'Self';
  isReversed = false;
  matches = null;
  picked = -1;

  constructor(model) {
    this.model = model;
  }

  update(event) {
    const {model} = this, now = model.byFunction(model.now);
    const before = model.before && model.byFunction(model.before);
    const change = frame => now.self[frame] - before.self[frame];
    const figure = (title, value, text) => ({title, value, className: 'number',
      cell: frame => shareCell(value(frame), text?.(frame))});
    const words = (title, value, className) => ({title, value, className, cell: frame => textCell(value(frame), className)});
    this.columns = [
      figure('Self', frame => now.self[frame]),
      ...before ? [figure('Before', frame => before.self[frame]), figure('Change', change, frame =>
        !model.isBeyondNoise(now.self[frame], before.self[frame]) ? '≈' :
        (change(frame) > 0 ? '+' : '') + (100 * change(frame)).toFixed(2))] : [],
      figure('Total', frame => now.total[frame]),
      words('Function', frame => model.label(frame), ''),
      words('Image', frame => model.image(frame), 'image'),
    ];
    this.frames = [...model.names.keys()].filter(frame =>
      model.kind(frame) !== 'thread' && (now.total[frame] > 0 || before?.total[frame] > 0));
    this.event = event;
    const listed = this.list();
    this.pick(this.frames.includes(this.picked) ? this.picked : listed[0] ?? -1);
  }

  heading({title, className}) {
    const button = element('button', {}, title), cell = element('th', {className}, button);
    if (title === this.sortedBy) cell.ariaSort = (className === 'number') === this.isReversed ? 'ascending' : 'descending';
    button.onclick = () => {
      this.isReversed = title === this.sortedBy && !this.isReversed;
      this.sortedBy = title;
      this.list();
      byId('functions').querySelector('[aria-sort] button').focus();
    };
    return cell;
  }

  // A row that picks its function. Each table is one stop for Tab, and arrows move inside it.
  row(frame, index, cells) {
    const row = element('tr', {tabIndex: index === 0 ? 0 : -1, frame}, ...cells);
    row.onclick = () => this.pick(frame);
    row.onkeydown = event => {
      const table = row.closest('table');
      if (event.key === 'Enter') this.pick(frame);
      const next = {ArrowDown: row.nextSibling, ArrowUp: row.previousSibling,
        Enter: row.isConnected ? row : table.querySelector('[tabindex]')}[event.key];
      if (!next) return;
      event.preventDefault();
      next.focus();
    };
    return row;
  }

  list() {
    const {value, className} = this.columns.find(column => column.title === this.sortedBy);
    const sign = (className === 'number') === this.isReversed ? 1 : -1;
    const frames = this.frames.filter(frame => this.matches?.[frame] ?? true)
        .map(frame => [value(frame), frame]).sort(([a], [b]) => sign * ((a > b) - (a < b))).map(pair => pair[1]);
    const table = byId('functions');
    table.tHead.replaceChildren(element('tr', {}, ...this.columns.map(column => this.heading(column))));
    table.tBodies[0].replaceChildren(...frames.slice(0, MOST_ROWS).map((frame, index) =>
      this.row(frame, index, this.columns.map(column => column.cell(frame)))));
    byId('listed').textContent = (frames.length > MOST_ROWS ? `the first ${MOST_ROWS} of ` : '') + frames.length.toLocaleString('en');
    this.markPicked();
    return frames;
  }

  markPicked() {
    for (const row of byId('functions').tBodies[0].rows) row.ariaCurrent = row.frame === this.picked ? 'true' : null;
  }

  pick(frame) {
    const {model} = this;
    this.picked = frame;
    this.markPicked();
    byId('function').textContent = byId('function').title = frame < 0 ? '' : model.label(frame);
    for (const [id, arcs] of Object.entries(model.neighbours(frame < 0 ? NaN : frame))) {
      const rows = arcs.slice(0, MOST_ARCS).map(([other, share], index) =>
        this.row(other, index, [shareCell(share), textCell(model.label(other))]));
      if (arcs.length > MOST_ARCS || arcs.length === 0) {
        rows.push(element('tr', {}, textCell('', 'number'),
            textCell(arcs.length ? `and ${arcs.length - MOST_ARCS} more` : 'nothing', 'quiet')));
      }
      byId(id).tBodies[0].replaceChildren(...rows);
    }
    this.showSource();
  }

  showSource() {
    const table = byId('source');
    const [, , path, remark, lines = []] = this.model.data.sources.find(([event, frame]) =>
      event === this.event && frame === this.picked) ?? [];
    table.caption.textContent = path === undefined ?
      'Lines are shown for the hottest functions that have debug information.' :
      `${path.split('/').pop()}: ${remark || 'shares of its own samples in the whole recording'}`;
    table.caption.title = path ?? '';
    table.tBodies[0].replaceChildren(...lines.map(([line, share, text], index) =>
      element('tr', {className: index > 0 && line > lines[index - 1][0] + 1 ? 'gap' : ''},
          shareCell(share / 100, share ? undefined : ''), textCell(`${line}`, 'number quiet'), textCell(text))));
  }
}
