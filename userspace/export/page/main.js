// SPDX-License-Identifier: GPL-2.0-or-later
// Ties the controls to the view. They only ever change the address, and render() shows what that says.

const MOST_CHOICES = 1000;

const data = JSON.parse(byId('data').textContent);
const recording = new Recording(data);
const address = new Address(render);
const change = (changes, gesture) => address.change(changes, gesture);
const timeline = recording.isCompared ? null : new Timeline(recording, change);
const functions = new FunctionTable(change);
const details = new Details(change);
const flame = new Flame(byId('flame'), byId('status'), box =>
  change({zoom: box.path.join('.'), ...recording.isFunction(box.frame) && {function: `${box.frame}`}}));
const tours = {};

// Does the work of a step only if its inputs are not those of the last time, and returns its result.
const lastSteps = new Map();
function step(name, inputs, work) {
  const last = lastSteps.get(name);
  if (!last?.inputs.every((input, index) => input === inputs[index])) lastSteps.set(name, {inputs, result: work()});
  return lastSteps.get(name).result;
}

function render() {
  const view = {...address.view, ...recording.isCompared && {pid: '', tid: '', from: '', to: ''}};
  const {pid, tid, from, to} = view;
  const event = data.events[+view.event] && view.event !== '' ? +view.event : Math.max(0, data.events.findIndex(one => one.samples > 0));
  const tree = view.inline && data.trees.length > 1 ? 1 : 0;
  const range = recording.rangeOf(from, to);
  const bySeries = step('range', [range.begin, range.end], () => recording.costsIn(range));
  const sums = step('sums', [tree, event, bySeries, pid, tid], () =>
    new Sums(recording, tree, event, bySeries, recording.tasksOf(pid, tid)));
  const search = step('search', [view.search], () => view.search === '' ? null : new Search(recording, view.search));

  if (timeline) {
    step('tracks', [event, pid, tid], () => timeline.show(event, pid, tid));
    step('track figures', [sums], () => timeline.showFigures(bySeries));
    timeline.shade(range.begin, range.end);
  }
  step('functions', [sums], () => functions.show(sums));
  step('list', [sums, view.sort, search], () => functions.list(view.sort, search?.matches));
  const picked = step('pick', [functions.listed, view.function], () => functions.choose(view.function));
  step('details', [sums, picked], () => details.show(sums, picked));
  tours.matches = step('matches', [sums, search], () => search && new Tour(sums, frame => search.matches[frame]));
  tours.picked = step('places', [sums, picked], () => picked && new Tour(sums, frame => frame === picked.frame));

  Object.assign(flame, {matches: search?.matches, picked: view.function === '' ? -1 : picked?.frame});
  step('graph', [sums, view.invert], () => flame.show(sums, view.invert !== ''));
  step('zoom', [flame.root, view.zoom], () => flame.zoomTo(view.zoom.split('.').filter(Boolean).map(Number)));
  flame.draw();

  showControls(view, sums);
  showSelected(view, sums, range, bySeries);
  showMatched(sums, search);
}

// Offers the busiest processes or threads, and the chosen one in any case.
function offer(select, groups, chosen) {
  const options = groups.filter(({id}, index) => index < MOST_CHOICES || `${id}` === chosen)
      .map(({id, name}) => new Option(`${name} (${id})`, id));
  if (chosen !== '' && !options.some(option => option.value === chosen)) options.push(new Option(chosen, chosen));
  select.replaceChildren(new Option('all', ''), ...options);
}

function showControls(view, sums) {
  step('choices', [view.pid, view.tid], () => {
    offer(byId('process'), recording.processes, view.pid);
    offer(byId('thread'), recording.threads.filter(thread => view.pid === '' || thread.pids.has(+view.pid)), view.tid);
  });
  const values = {event: `${sums.eventNumber}`, process: view.pid, thread: view.tid, from: view.from, to: view.to, search: view.search};
  for (const [id, value] of Object.entries(values)) {
    if (byId(id).value !== value) byId(id).value = value;
  }
  byId('invert').ariaPressed = view.invert !== '';
  byId('inline').ariaPressed = sums.treeNumber === 1;
  byId('unzoom').disabled = flame.zoom === flame.root;
}

function showSelected(view, {whole, event, eventNumber, comparison}, range, bySeries) {
  byId('selected').textContent = counted(whole.samples, 'sample') +
      (comparison ? `, against ${count(whole.before.samples)} before` : `, ${amountWithUnit(event, whole.period)}`);
  byId('headline').textContent = comparison?.difference.headline ?? '';
  byId('notice').replaceChildren(
      comparison?.difference.modesDiffer ? 'Only one side counts both user code and the kernel; record both alike.' :
      range.isEmpty ? 'The range must end after it begins.' :
      range.isWidened ? `Widened to ${seconds(Math.max(0, range.begin))}-${range.end < Infinity ? seconds(range.end) : ''} s: ` +
          `this page has steps of ${data.step / MILLISECOND} ms.` : '');

  const waits = timeline?.waitEvent ?? -1;
  if (whole.samples > 0 || waits < 0 || waits === eventNumber) return;
  const tasks = recording.tasksOf(view.pid, view.tid);
  if (recording.eventOf.some((number, series) => number === waits && tasks[recording.taskOf[series]] && bySeries.has(series))) {
    byId('notice').append(element('button', {id: 'waits', className: 'link', onclick: () => change({event: `${waits}`})},
        'This time was spent waiting: show where'));
  }
}

function showMatched(sums, search) {
  const tour = tours.matches, places = tour?.nodes.length ?? 0;
  byId('matched').textContent = !tour ? '' : `${percent(sums.share(tour.cost))} in ${counted(places, 'place')}` +
      (tour.position < 0 ? '' : `; at ${count(tour.position + 1)}`);
  byId('previous').hidden = byId('next').hidden = places === 0;
  byId('also-inlined').hidden = !(sums.treeNumber === 0 && search?.findsInlined());
}

// Takes the graph to the next place of a tour, zooming only if it could not be read otherwise.
function visit(tour, direction = 1) {
  const node = tour?.step(direction);
  if (node === undefined) return;
  const box = flame.root.find(flame.root.pathOf(node));
  change({zoom: flame.zoomFor(box).path.join('.'), function: `${box.frame}`}, tour);
  flame.moveTo(box);
  byId('flame').scrollIntoView({block: 'nearest'});
}

function showHeading() {
  document.title = byId('title').textContent = byId('title').title = data.title;
  byId('machine').textContent = data.machine.filter(Boolean).join(' · ');
  for (const key of ['lost', 'cut', 'unnamed']) {
    byId('trust').firstElementChild.append(element('b', {id: key, className: data[key] ? 'warning' : ''}, count(data[key])),
        key === 'lost' && data.lostAtMost ? ' lost at most' : ` ${key}`);
  }
  byId('trust').lastElementChild.append(...data.trust.map(line => element('li', {}, line)));
  const kinds = recording.isCompared ? ['grew', 'shrank', 'same'] :
      [...new Set(recording.frames.map(frame => frame.kind))].filter(kind => kind !== 'thread');
  byId('legend').append(...kinds.map(kind => legendEntry(kind, kind === 'same' ? 'within noise' : kind)));
  document.body.classList.toggle('compared', recording.isCompared);
  byId('inline').hidden = data.trees.length === 1;
  data.events.forEach(({name, samples}, number) => samples > 0 && byId('event').append(new Option(name, number)));
  if (timeline) [byId('from').placeholder, byId('to').placeholder] = timeline.axis.map(time => +(time / SECOND).toFixed(3));
}

function redraw() {
  timeline?.draw();
  flame.layOut();
  flame.draw();
}

// The boxes of the other graph have other paths.
const toggle = key => change({[key]: address.view[key] === '' ? '1' : '', zoom: ''});
const actions = {
  'reset': () => {
    lastSteps.clear();
    change(FIRST_VIEW);
  },
  'invert': () => toggle('invert'),
  'inline': () => toggle('inline'),
  'also-inlined': () => {
    toggle('inline');
    byId('search').focus();
  },
  'unzoom': () => {
    change({zoom: ''});
    byId('flame').focus();
  },
  'next': () => visit(tours.matches),
  'previous': () => visit(tours.matches, -1),
  'locate': () => visit(tours.picked),
  'theme': () => {
    document.documentElement.classList.toggle('dark');
    redraw();
  },
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
for (const [id, key] of Object.entries({event: 'event', thread: 'tid', from: 'from', to: 'to'})) {
  byId(id).onchange = () => change({[key]: byId(id).value});
}
byId('process').onchange = () => change({pid: byId('process').value, tid: ''});
byId('search').oninput = () => change({search: byId('search').value}, 'typing');
byId('search').onkeydown = event => {
  if (event.key === 'Enter') visit(tours.matches, event.shiftKey ? -1 : 1);
};
document.onkeydown = event => {
  const action = {'/': () => byId('search').focus(), 'i': actions.invert, 'g': actions.locate,
    'n': actions.next, 'N': actions.previous}[event.key];
  if (!action || event.target.matches('input, select') || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
window.onresize = redraw;

document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
showHeading();
render();
