// SPDX-License-Identifier: GPL-2.0-or-later
// Making parts of the page. Names are untrusted, so they only ever become text nodes and titles.

// What follows a name and has dots, but is no scope: a compiler's copy, or a library's version.
const NAME_SUFFIX = /( \[clone |\.(constprop|isra|part|cold|lto_priv|so)\b).*/;

const byId = id => document.getElementById(id);
const themeColour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const legendEntry = (colour, text) =>
  element('span', {}, element('i', {style: `background: var(--${colour})`}), text);

const textCell = (text, className = '') => element('td', {className, title: text}, text);
const numberCell = (text, className = '') => element('td', {className: `number ${className}`}, text);

function shareCell(share, text = percent(share)) {
  const cell = numberCell(text, 'share');
  cell.style.background = `linear-gradient(to left, var(--heat) ${percent(share)}, transparent 0)`;
  return cell;
}

// Where room is short, the scopes of a name give way before the function's own name does.
function nameCell({name, label}) {
  const scopeEnd = /^.*(::|\w\.(?=[A-Za-z(]))/.exec(label.replace(NAME_SUFFIX, ''))?.[0].length ?? 0;
  return element('td', {title: name}, element('div', {className: 'name'},
      element('span', {className: 'scope'}, element('bdi', {}, label.slice(0, scopeEnd))),
      element('span', {}, label.slice(scopeEnd))));
}

// Sizes a canvas for the screen's pixels, which also clears it.
function contextOf(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// Puts a row in the middle of the box that scrolls it. Unlike scrollIntoView(), it leaves the window alone.
function centre(row) {
  const box = row.closest('.scroll');
  box.scrollTop += row.getBoundingClientRect().top - box.getBoundingClientRect().top -
      (box.clientHeight - row.offsetHeight) / 2;
}
