// A window on a picture that can be scrolled and zoomed, and that keeps its place when the picture is replaced.
/* global html, button */
/* exported makeViewport */

const ZOOM_STEP = 1.25;
const LARGEST_ZOOM = 3;
/** Zooming out stops here, unless the picture needs less to fit. */
const SMALLEST_ZOOM = 0.2;

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ image: SVGElement, width: number, height: number }} Picture */

/**
 * @param {string} label
 * @param {() => void} reset Goes back to the first picture.
 */
function makeViewport(label, reset) {
  const stage = html("div", { class: "stage" });
  const element = html("div", { class: "scroller drawing", tabindex: 0, role: "group", "aria-label": label }, stage);
  const level = html("output", { "aria-label": "Zoom" });
  /** @type {Picture} */
  let picture;
  let scale = 1;
  /** Where the picture is on the stage. Scrolling alone cannot move it right or down from the corner. */
  let margin = { x: 0, y: 0 };

  /** @param {Point} point In the picture. */
  const toWindow = ({ x, y }) => ({
    x: margin.x + x * scale - element.scrollLeft,
    y: margin.y + y * scale - element.scrollTop,
  });
  const middle = () => ({ x: element.clientWidth / 2, y: element.clientHeight / 2 });
  const fitting = () => Math.min(element.clientWidth / picture.width, element.clientHeight / picture.height, 1);

  /**
   * Shows a point of the picture at a point of the window.
   * @param {Point} point
   * @param {Point} at
   */
  function pin(point, at) {
    const corner = { x: at.x - point.x * scale, y: at.y - point.y * scale };
    const scroll = { x: Math.max(-corner.x, 0), y: Math.max(-corner.y, 0) };
    const [width, height] = [picture.width * scale, picture.height * scale];
    margin = { x: Math.max(corner.x, 0), y: Math.max(corner.y, 0) };
    picture.image.style.cssText = `left: ${margin.x}px; top: ${margin.y}px; width: ${width}px; height: ${height}px`;
    stage.style.width = `max(${margin.x + width}px, 100% + ${scroll.x}px)`;
    stage.style.height = `max(${margin.y + height}px, 100% + ${scroll.y}px)`;
    element.scrollTo(scroll.x, scroll.y);
    level.textContent = `${Math.round(scale * 100)}%`;
  }

  /**
   * Brings a point as near to the middle as the picture's edges allow.
   * @param {Point} point
   */
  function centre(point) {
    const within = (/** @type {number} */ wanted, /** @type {number} */ size, /** @type {number} */ half) =>
      size <= 2 * half ? size / 2 : Math.min(Math.max(wanted, half), size - half);
    const at = middle();
    pin({ x: within(point.x, picture.width, at.x / scale), y: within(point.y, picture.height, at.y / scale) }, at);
  }

  /** @param {number} factor */
  function zoom(factor) {
    const [at, corner] = [middle(), toWindow({ x: 0, y: 0 })];
    const point = { x: (at.x - corner.x) / scale, y: (at.y - corner.y) / scale };
    scale = Math.min(Math.max(scale * factor, Math.min(SMALLEST_ZOOM, fitting())), LARGEST_ZOOM);
    centre(point);
  }

  function fit() {
    scale = fitting();
    centre({ x: picture.width / 2, y: picture.height / 2 });
  }

  function startOver() {
    scale = 1;
    reset();
  }

  const actions = [
    { name: "Zoom out", keys: ["-"], act: () => zoom(1 / ZOOM_STEP) },
    { name: "Zoom in", keys: ["+", "="], act: () => zoom(ZOOM_STEP) },
    { name: "Fit", keys: ["f"], act: fit },
    { name: "Reset", keys: ["0"], act: startOver },
  ];
  element.addEventListener("keydown", (event) => {
    const action = actions.find(({ keys }) => keys.includes(event.key));
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action.act();
    // A reset takes away the block that had the focus.
    if (!element.contains(document.activeElement)) element.focus({ preventScroll: true });
  });
  const [zoomOut, ...others] = actions.map(({ name, keys, act }) =>
    button(name, act, { title: `Or press ${keys[0]} in the drawing` }),
  );

  return {
    element,
    controls: [zoomOut, level, ...others],

    /**
     * Shows another picture. A box that was at `before` and is now at `after` does not move on the screen.
     * @param {Picture} next
     * @param {Box | undefined} before
     * @param {Box | undefined} after
     */
    replace(next, before, after) {
      const origin = { x: 0, y: 0 };
      const at = before && after ? toWindow(before) : origin;
      picture = next;
      stage.replaceChildren(next.image);
      pin((before && after) ?? origin, at);
    },

    /** @param {Box | undefined} box */
    centreOn(box) {
      centre(box ? { x: box.x + box.width / 2, y: box.y + box.height / 2 } : { x: 0, y: 0 });
    },

    shrinkToPicture() {
      element.style.height = `${Math.ceil(picture.height) + 2}px`;
    },
  };
}
