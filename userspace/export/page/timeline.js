// SPDX-License-Identifier: GPL-2.0-or-later
// The selected event over time, and below it a track for each thread, with running and waiting
// drawn to length. Dragging selects a range, and a click selects all again.

const COLUMN = 2;
const TRACKS_AT_FIRST = 32;

// How much of something there was in each column of pixels.
class Strip {
  constructor([begin, end], columns) {
    this.begin = begin;
    this.columnTime = (end - begin) / columns;
    this.values = new Float64Array(columns);
  }

  // Spreads a value evenly over a stretch of time.
  add(time, length, value) {
    if (length === 0) return;
    const first = (time - this.begin) / this.columnTime, last = first + length / this.columnTime;
    for (let column = Math.max(0, Math.floor(first)); column < Math.min(last, this.values.length); column++) {
      this.values[column] += value * (Math.min(last, column + 1) - Math.max(first, column)) / (last - first);
    }
  }

  get highest() { return Math.max(...this.values); }

  // Bars that are `height` high for a value of `full`. They stand on that line, or hang from the top.
  draw(context, colour, full, height, isHanging = false) {
    context.fillStyle = themeColour(colour);
    this.values.forEach((value, column) => {
      const size = value > 0 ? Math.max(1, Math.min(1, value / full) * height) : 0;
      context.fillRect(column * COLUMN, isHanging ? 0 : height - size, COLUMN, size);
    });
  }
}

class Timeline {
  tracks = [];
  mostTracks = TRACKS_AT_FIRST;

  // onChange takes the changes to the view that the user asks for.
  constructor(recording, onChange) {
    const [begin, end] = recording.data.axis;
    Object.assign(this, {recording, onChange, axis: [begin, Math.max(end, begin + recording.data.step)]});
    this.listen(byId('timeline'));
  }

  listen(view) {
    let anchor = null;
    const rangeTo = event => [anchor, this.timeAt(event)].sort((a, b) => a - b);
    view.onpointerdown = event => {
      if (event.target.tagName !== 'CANVAS' || event.button !== 0) return;
      anchor = this.timeAt(event);
      view.setPointerCapture(event.pointerId);
    };
    view.onpointermove = event => {
      if (anchor !== null) this.shade(...rangeTo(event));
    };
    view.onpointerup = event => {
      if (anchor === null) return;
      const [from, to] = rangeTo(event);
      anchor = null;
      this.onChange(from === to ? {from: '', to: ''} : {from: seconds(from), to: seconds(to)});
    };
  }

  // The nearest round time. Beyond an end of the axis, one that takes that end in.
  timeAt(event) {
    const {left, width} = byId('overview').getBoundingClientRect(), [begin, end] = this.axis;
    const unit = Math.max(this.recording.data.step, 10 ** Math.floor(Math.log10((end - begin) / width)));
    const part = (event.clientX - left) / width;
    return unit * (part <= 0 ? Math.floor(begin / unit) : part >= 1 ? Math.ceil(end / unit) :
        Math.round((begin + part * (end - begin)) / unit));
  }

  shade(from, to) {
    const [begin, end] = this.axis, {style, classList} = byId('timeline');
    const place = time => percent(Math.min(1, Math.max(0, (time - begin) / (end - begin))));
    const isWhole = from === -Infinity && to === Infinity;
    classList.toggle('ranged', !isWhole);
    style.setProperty('--from', place(from));
    style.setProperty('--to', place(isWhole ? from : to));
  }

  // Makes the tracks of a process, or of all. They show waits, and the event unless that is waits.
  show(eventNumber, pid, tid) {
    const {events} = this.recording.data;
    Object.assign(this, {eventNumber, pid, tid});
    this.waitEvent = events.findIndex(event => event.isWait && event.samples > 0);
    this.runEvent = events[eventNumber].isWait ? events.findIndex(event => !event.isWait && event.samples > 0) : eventNumber;
    const running = events[this.runEvent];
    byId('states').replaceChildren(...running ? [legendEntry('running', running.isTime ? 'running' : running.name)] : [],
        ...this.waitEvent >= 0 ? [legendEntry('waiting', 'waiting')] : []);

    const threads = this.recording.threads.filter(thread => pid === '' || thread.pids.has(+pid));
    const focused = this.tracks.findIndex(track => track.button === document.activeElement);
    this.tracks = threads.filter((thread, index) => index < this.mostTracks || `${thread.id}` === tid)
        .map(thread => this.makeTrack(thread));
    byId('tracks').replaceChildren(...this.tracks.map(track => track.row));
    this.tracks[focused]?.button.focus();
    if (this.tracks.length < threads.length) {
      byId('tracks').append(element('button', {className: 'link', onclick: () => this.showMore()},
          `and ${count(threads.length - this.tracks.length)} more threads`));
    }
    this.trackOfTask = this.recording.data.tasks.map(() => null);
    for (const track of this.tracks) track.thread.tasks.forEach(task => this.trackOfTask[task] = track);
    this.draw();
  }

  showMore() {
    const first = this.mostTracks;
    this.mostTracks *= 4;
    this.show(this.eventNumber, this.pid, this.tid);
    this.showFigures(this.bySeries);
    this.tracks[first].button.focus();
  }

  makeTrack(thread) {
    const isChosen = `${thread.id}` === this.tid, text = `${thread.name} (${thread.id})`;
    const button = element('button', {title: text, ariaPressed: isChosen,
      onclick: () => this.onChange({tid: isChosen ? '' : `${thread.id}`})}, text);
    const canvas = element('canvas', {}), figures = element('span', {className: 'quiet'});
    return {thread, button, canvas, figures, row: element('div', {className: 'track'}, button, canvas, figures)};
  }

  // `bySeries` has the costs in the selected time.
  showFigures(bySeries) {
    const {taskOf, eventOf, data: {events}} = this.recording;
    this.bySeries = bySeries;
    for (const track of this.tracks) track.periods = new Float64Array(events.length);
    for (let series = 0; series < taskOf.length; series++) {
      const track = this.trackOfTask[taskOf[series]];
      if (track) track.periods[eventOf[series]] += bySeries.period(series);
    }
    const running = events[this.runEvent];
    for (const {figures, periods} of this.tracks) {
      figures.textContent = [running && (running.isTime ? 'ran ' : '') + amountWithUnit(running, periods[this.runEvent]),
        this.waitEvent >= 0 && `waited ${duration(periods[this.waitEvent])}`].filter(Boolean).join(', ');
    }
  }

  // Gives each track a strip of running and one of waiting, and returns the strip of the overview.
  fillStrips(columns) {
    const {recording, axis} = this, {taskOf, eventOf, data: {events, step}} = recording;
    const all = new Strip(axis, columns), tasks = recording.tasksOf(this.pid, this.tid);
    for (const track of this.tracks) Object.assign(track, {running: new Strip(axis, columns), waiting: new Strip(axis, columns)});
    const add = (series, time, length, value) => {
      const event = eventOf[series], track = this.trackOfTask[taskOf[series]];
      if (event === this.eventNumber && tasks[taskOf[series]]) all.add(time, length, value);
      if (event === this.runEvent) track?.running.add(time, length, value);
      if (event === this.waitEvent) track?.waiting.add(time, length, value);
    };
    recording.replay((series, time, samples, period) => {
      // A sample of a clock stands for the period that led up to it.
      const length = events[eventOf[series]].isTime ? Math.max(step, period / samples) : step;
      add(series, time + step - length, length, period || samples);
    }, (series, time, length) => add(series, time, length, length));
    return all;
  }

  draw() {
    const {events} = this.recording.data, {clientWidth: width, clientHeight: height} = byId('overview');
    const columns = Math.max(1, Math.floor(width / COLUMN)), all = this.fillStrips(columns);
    const fullRun = events[this.runEvent]?.isTime ? all.columnTime :
        this.tracks.reduce((most, track) => Math.max(most, track.running.highest), 0);
    for (const {canvas, running, waiting} of this.tracks) {
      const context = contextOf(canvas, columns * COLUMN, 12);
      waiting.draw(context, 'waiting', all.columnTime, 12, true);
      running.draw(context, 'running', fullRun, 12);
    }
    const context = contextOf(byId('overview'), columns * COLUMN, height);
    all.draw(context, events[this.eventNumber].isWait ? 'waiting' : 'running', all.highest, height - 15);
    this.drawAxis(context, columns * COLUMN, height - 15);
  }

  drawAxis(context, width, y) {
    const [begin, end] = this.axis, unit = 10 ** Math.floor(Math.log10((end - begin) / 2));
    const tick = [1, 2, 5].map(size => size * unit).find(size => (end - begin) / size <= 10);
    context.fillStyle = themeColour('quiet');
    context.font = '10px system-ui, sans-serif';
    for (let time = Math.ceil(begin / tick) * tick; time < end; time += tick) {
      const x = (time - begin) / (end - begin) * width, label = `${seconds(time)} s`;
      context.fillRect(x, y, 1, 5);
      if (x + 4 + context.measureText(label).width <= width) context.fillText(label, x + 4, y + 11);
    }
  }
}
