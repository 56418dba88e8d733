// SPDX-License-Identifier: GPL-2.0-or-later
// The table of all functions. A column has a key for the address, a title, value(item) to sort by,
// and cell(item). An item is a row of Sums.functions().

const FUNCTIONS_AT_FIRST = 100;

function profileColumns(sums) {
  const {event} = sums;
  const share = (key, title) => ({key, title, className: 'number share',
    value: item => sums.weight(item[key]), cell: item => shareCell(sums.share(item[key]))});
  const period = part => ({key: `${part}-amount`, title: event.isTime ? 'Time' : 'Events', className: 'number',
    value: item => item[part].period, cell: item => numberCell(amount(event, item[part].period))});
  const samples = {key: 'samples', title: 'Samples', className: 'number',
    value: item => item.self.samples, cell: item => numberCell(count(item.self.samples), 'quiet')};
  return [share('self', 'Self'), period('self'), samples, share('total', 'Total'), period('total')];
}

function comparisonColumns(sums) {
  const {event, comparison} = sums;
  const side = (part, index, title) => ({key: `${part}-${title.toLowerCase()}`, title, group: part, className: 'number',
    value: item => comparison.amounts(item[part])[index],
    cell: item => numberCell(amount(event, comparison.amounts(item[part])[index]))});
  const verdict = (item, part) => sums.treeNumber === 0 && item.self.isAllOf(item[part]) ?
      comparison.verdictOfDiff(item.frame, item.self) : comparison.verdict(item[part]);
  const quotient = part => ({key: `${part}-ratio`, title: 'Ratio', group: part, className: 'number ratio',
    value: item => comparison.amounts(item[part]).reduce((before, after) => after / before || 0),
    cell: item => ratioCell(comparison, item[part], verdict(item, part))});
  const change = {key: 'change', title: 'Change', group: 'total', className: 'number',
    value: item => Math.abs(comparison.growth(item.total)),
    cell: item => {
      const growth = comparison.growth(item.total);
      return numberCell(['−', '', '+'][Math.sign(growth) + 1] + amount(event, Math.abs(growth)));
    }};
  return [...['self', 'total'].flatMap(part => [side(part, 0, 'Before'), side(part, 1, 'After'), quotient(part)]), change];
}

class FunctionTable {
  // onChange takes the changes to the view that the user asks for.
  constructor(onChange) {
    this.onChange = onChange;
    this.rows = new FunctionRows(byId('functions'), FUNCTIONS_AT_FIRST, frame => onChange({function: `${frame}`}));
  }

  // Call list() next.
  show(sums) {
    const frameOf = item => sums.recording.frame(item.frame);
    this.sums = sums;
    this.items = sums.functions();
    this.columns = [
      ...sums.comparison ? comparisonColumns(sums) : profileColumns(sums),
      {key: 'name', title: 'Function', className: '', isText: true,
        value: item => frameOf(item).label, cell: item => nameCell(frameOf(item))},
      {key: 'image', title: 'Image', className: 'image', isText: true,
        value: item => frameOf(item).image, cell: item => textCell(frameOf(item).image, 'image')},
    ];
  }

  // `sort` is the key of a column, after a '-' for the opposite order. `matches` may be null.
  list(sort, matches) {
    const {sums, columns} = this, withKey = key => columns.find(column => column.key === key);
    const sorted = withKey(sort.replace(/^-/, '')) ?? withKey(sums.comparison ? 'change' : 'self');
    const isReversed = sort.startsWith('-'), sign = isReversed === !sorted.isText ? 1 : -1;
    this.listed = this.items.filter(item => matches?.[item.frame] ?? true).map(item => [sorted.value(item), item])
        .sort(([a, one], [b, other]) => sign * ((a > b) - (a < b)) || sums.weight(other.total) - sums.weight(one.total))
        .map(pair => pair[1]);
    this.showHeadings(sorted, isReversed, sign);
    this.rows.show(this.listed, columns.length, item => columns.map(column => column.cell(item)));
    byId('listed').textContent = count(this.listed.length);
  }

  showHeadings(sorted, isReversed, sign) {
    const head = byId('functions').tHead, hadFocus = head.contains(document.activeElement);
    head.replaceChildren(element('tr', {}, ...this.columns.map(column => {
      const onclick = () => this.onChange({sort: (column === sorted && !isReversed ? '-' : '') + column.key});
      const ariaSort = column !== sorted ? null : sign > 0 ? 'ascending' : 'descending';
      const group = column.group ? [element('small', {}, column.group)] : [];
      return element('th', {className: column.className, ariaSort}, element('button', {onclick}, ...group, column.title));
    })));
    if (hadFocus) head.querySelector('[aria-sort] button').focus();
  }

  // The item of that frame, or else the first that is listed, if any.
  choose(frame) {
    const item = this.items.find(other => `${other.frame}` === frame) ?? this.listed[0];
    this.rows.mark(item?.frame ?? -1);
    return item;
  }
}
