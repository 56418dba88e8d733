// SPDX-License-Identifier: GPL-2.0-or-later
// One function: its callers, its callees and its lines.

const CALLS_AT_FIRST = 12;

class Details {
  // onChange takes the changes to the view that the user asks for.
  constructor(onChange) {
    const calls = (id, other) => new FunctionRows(byId(id), CALLS_AT_FIRST, frame => {
      onChange({function: `${frame}`});
      // The row that had the focus is gone, and a leaf has no callee to take it.
      if (!this[id].focus() && !this[other].focus()) byId('locate').focus();
    });
    this.callers = calls('callers', 'callees');
    this.callees = calls('callees', 'callers');
  }

  // `item` is a row of Sums.functions(), or undefined.
  show(sums, item) {
    const {recording, comparison, event} = sums, frame = item && recording.frame(item.frame);
    byId('function').textContent = frame?.label ?? '';
    byId('function').title = byId('signature').title = frame?.name ?? '';
    byId('signature').textContent = frame?.name === frame?.short ? '' : frame.name;
    byId('locate').disabled = !(item?.total.samples > 0);

    const figures = cost => comparison ?
        [...comparison.amounts(cost).map(value => numberCell(amount(event, value))), ratioCell(comparison, cost)] :
        [shareCell(sums.share(cost)), numberCell(amount(event, cost.period))];
    for (const [id, calls] of Object.entries(sums.neighbours(item?.frame))) {
      this[id].show(calls, comparison ? 4 : 3, call => [...figures(call.cost), nameCell(recording.frame(call.frame))]);
    }
    byId('calls').scrollTop = 0;
    this.showSource(recording.data.sources[sums.treeNumber].find(([number, other]) =>
      number === sums.eventNumber && other === item?.frame), comparison);
  }

  showSource([, , path, remark, lines = []] = [], isCompared = false) {
    byId('file').textContent = path === undefined ?
        'Lines are shown for the functions with the most samples of their own, given debug information.' :
        `${path.split('/').pop()}, in the whole ${isCompared ? 'later ' : ''}recording: ${remark || 'shares of its own samples'}`;
    byId('file').title = path ?? '';
    const rows = lines.map(([line, share, text], index) =>
      element('tr', {className: index > 0 && line > lines[index - 1][0] + 1 ? 'gap' : ''},
          shareCell(share / 100, share ? undefined : ''), numberCell(`${line}`, 'quiet share'), textCell(text)));
    byId('source').tBodies[0].replaceChildren(...rows);
    const hottest = rows[lines.reduce((best, line, index) => line[1] > lines[best][1] ? index : best, 0)];
    if (hottest) centre(Object.assign(hottest, {ariaCurrent: 'true'}));
  }
}
