// SPDX-License-Identifier: GPL-2.0-or-later
// Ties the controls to the views.

const MOST_CHOICES = 1000;

const data = JSON.parse(byId('data').textContent);
const model = new Model(data);
const tables = new Tables(model);
const flame = new Flame(model, byId('flame'), byId('status'), frame => tables.pick(frame));
const timeline = new Timeline(model, byId('timeline'), refilter);

function showHeading() {
  document.title = byId('title').textContent = byId('title').title = data.title;
  byId('machine').textContent = data.machine.filter(Boolean).join(' · ');
  for (const key of ['lost', 'cut', 'unnamed']) {
    byId('trust').firstElementChild.append(
        element('b', {id: key, className: data[key] ? 'warning' : ''}, data[key].toLocaleString('en')),
        key === 'lost' && data.lostAtMost ? ' lost at most' : ` ${key}`);
  }
  byId('trust').lastElementChild.append(...data.trust.map(line => element('li', {}, line)));
  const kinds = model.baseline ? ['grew', 'shrank', 'same'] :
    [...new Set(data.frames.map(frame => frame[0]))].filter(kind => kind !== 'thread');
  for (const kind of kinds) {
    byId('legend').append(element('span', {}, element('i', {style: `background: var(--${kind})`}),
        kind === 'same' ? 'within noise' : kind));
  }
  document.body.classList.toggle('compared', model.baseline !== null);
}

// Offers the processes or threads that have samples, the busiest first.
function offer(select, keyOf, labelOf, isOffered = () => true) {
  const choices = new Map();
  data.tasks.forEach((task, id) => {
    if (!isOffered(task) || taskSamples[id] === 0) return;
    choices.set(keyOf(task), {label: labelOf(task), samples: (choices.get(keyOf(task))?.samples ?? 0) + taskSamples[id]});
  });
  select.replaceChildren(new Option('all', ''), ...[...choices].sort((a, b) => b[1].samples - a[1].samples)
      .slice(0, MOST_CHOICES).map(([key, {label}]) => new Option(`${label} (${key})`, key)));
}

const taskSamples = new Float64Array(data.tasks.length);
for (let at = 0, {cells} = model; at < cells.length;) {
  for (let left = cells[at++]; left > 0; left--, at += 5) taskSamples[cells[at + 1]] += cells[at + 3];
}
const passes = (id, number) => byId(id).value === '' || +byId(id).value === number;
const offerThreads = () => offer(byId('thread'), task => task[1], task => task[3], task => passes('process', task[0]));

function refilter() {
  const event = +byId('event').value;
  const pid = byId('process').value, tid = byId('thread').value;
  const tasks = Uint8Array.from(data.tasks, task => (pid === '' || +pid === task[0]) && (tid === '' || +tid === task[1]));
  model.filter(event, tasks, timeline.range);
  [byId('from').value, byId('to').value] = timeline.range.map(bin => +(bin * data.binSeconds).toPrecision(4));
  byId('selected').textContent = `${model.now.samples.toLocaleString('en')} samples` +
      (model.before ? `, against ${model.before.samples.toLocaleString('en')} before` : '');
  timeline.draw();
  flame.show(byId('invert').ariaPressed === 'true');
  tables.update(event);
  showMatched();
}

function showMatched() {
  byId('matched').textContent = flame.matches ? `in ${percent(model.matchedShare(flame.matches))} of the stacks` : '';
}

// As plain text, or as a regular expression where it is one.
function search() {
  const text = byId('search').value.toLowerCase();
  let pattern = null;
  try {
    pattern = new RegExp(byId('search').value, 'i');
  } catch {
    // Such as "operator(", which is still found as text.
  }
  flame.matches = tables.matches = text === '' ? null :
    Uint8Array.from(data.names, name => name.toLowerCase().includes(text) || pattern?.test(name));
  flame.draw();
  tables.list();
  showMatched();
}

function invert() {
  const isInverted = byId('invert').ariaPressed !== 'true';
  byId('invert').ariaPressed = isInverted;
  flame.show(isInverted);
}

function redraw() {
  timeline.draw();
  flame.layOut();
}

byId('event').onchange = byId('thread').onchange = refilter;
byId('process').onchange = () => {
  offerThreads();
  refilter();
};
byId('from').onchange = byId('to').onchange = () => {
  const binOf = id => Math.min(data.bins, Math.max(0, Math.round(byId(id).value / data.binSeconds)));
  timeline.select(binOf('from'), binOf('to'));
  refilter();
};
byId('reset').onclick = () => {
  byId('process').value = byId('search').value = '';
  flame.zoom = flame.matches = tables.matches = null;
  timeline.select(0, 0);
  byId('process').onchange();
};
byId('search').oninput = search;
byId('invert').onclick = invert;
byId('theme').onclick = () => {
  document.documentElement.classList.toggle('dark');
  redraw();
};
document.onkeydown = event => {
  const action = {'/': () => byId('search').focus(), 'i': invert}[event.key];
  if (!action || event.target.matches('input, select') || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
window.onresize = redraw;

document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
showHeading();
byId('event').append(...data.events.filter(event => event[2] > 0).map(([id, name]) => new Option(name, id)));
offer(byId('process'), task => task[0], task => task[2]);
offerThreads();
refilter();
