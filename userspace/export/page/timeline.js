// SPDX-License-Identifier: GPL-2.0-or-later
// Samples over time. Dragging selects a range of bins, and a click selects all again.

class Timeline {
  constructor(model, canvas, onChange) {
    const {bins} = model.data;
    Object.assign(this, {model, canvas, range: [0, bins]});
    const binAt = event => Math.min(bins, Math.max(0, Math.round(event.offsetX / canvas.clientWidth * bins)));
    let anchor = null;
    canvas.onpointerdown = event => {
      anchor = binAt(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = event => {
      if (anchor === null) return;
      this.select(anchor, binAt(event));
      this.draw();
    };
    canvas.onpointerup = event => {
      if (anchor === null) return;
      this.select(anchor, binAt(event));
      anchor = null;
      onChange();
    };
  }

  select(a, b) {
    this.range = a === b ? [0, this.model.data.bins] : [Math.min(a, b), Math.max(a, b)];
  }

  draw() {
    const {clientWidth: width, clientHeight: height} = this.canvas;
    const {overTime, data: {bins, binSeconds}, now} = this.model;
    const context = contextOf(this.canvas, width, height), floor = height - 15;
    const [first, end] = this.range, step = width / bins;
    if (end - first < bins) {
      context.fillStyle = themeColour('tint');
      context.fillRect(first * step, 0, (end - first) * step, height);
    }

    // With few samples, wider bars show the load, where narrow ones would show chance.
    const group = [2, 3, 5, 6].find(size => now.samples * size / (end - first) >= 12) ?? 10, bars = [];
    overTime.forEach((weight, bin) => bars[Math.floor(bin / group)] = (bars[Math.floor(bin / group)] ?? 0) + weight);
    const highest = Math.max(...bars);
    context.fillStyle = themeColour('accent');
    bars.forEach((weight, bar) => {
      const size = weight / highest * (floor - 5), middle = (bar + 0.5) * group;
      context.globalAlpha = middle >= first && middle < end ? 0.75 : 0.25;
      context.fillRect(bar * group * step, floor - size, group * step - 1, size);
    });

    const seconds = bins * binSeconds, unit = 10 ** Math.floor(Math.log10(seconds / 2));
    const tick = [1, 2, 5].map(n => n * unit).find(size => seconds / size <= 10);
    context.globalAlpha = 1;
    context.fillStyle = themeColour('quiet');
    context.font = '10px system-ui, sans-serif';
    for (let time = 0; time < seconds; time += tick) {
      context.fillRect(time / seconds * width, floor, 1, 5);
      context.fillText(`${+time.toPrecision(6)} s`, time / seconds * width + 4, height - 4);
    }
  }
}
