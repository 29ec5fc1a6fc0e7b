// What Chromium shows of each page, from its own layout and computed styles: [visible, hidden].
(sources) => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const colours = new Map();
  const rgba = (colour) => {
    if (!colours.has(colour)) {
      pen.clearRect(0, 0, 1, 1);
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
      colours.set(colour, [...pen.getImageData(0, 0, 1, 1).data]);
    }
    return colours.get(colour);
  };
  const over = (top, under, opacity = 1) => {
    const alpha = (opacity * top[3]) / 255;
    return [0, 1, 2].map((at) => top[at] * alpha + under[at] * (1 - alpha));
  };
  const luminance = (colour) => {
    const [red, green, blue] = colour.map((channel) => (channel / 255) ** 2.2);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  // WCAG's contrast ratio, or a plain difference in hue.
  const differ = (one, other) =>
    Math.abs(Math.log(luminance(one) / luminance(other))) > Math.log(1.25) ||
    one.some((channel, at) => Math.abs(channel - other[at]) > 100);
  const meet = (a, b) => ({
    left: Math.max(a.left, b.left), right: Math.min(a.right, b.right),
    top: Math.max(a.top, b.top), bottom: Math.min(a.bottom, b.bottom),
  });
  const isLegible = (box) => box.right - box.left >= 1.5 && box.bottom - box.top >= 5;
  const PAGE = { left: 0, top: 0, right: 1e9, bottom: 1e9 };
  const NOTHING = { left: 0, top: 0, right: 0, bottom: 0 };

  const shaped = (shape, box) => {
    const [width, height] = [box.right - box.left, box.bottom - box.top];
    const words = shape.match(/-?[\d.]+(px|%)|auto/g) ?? [];
    const size = (word, whole) => parseFloat(word) * (word.endsWith("%") ? whole / 100 : 1);
    if (shape.startsWith("rect")) {
      const [top, right, bottom, left] = words.map((word, at) =>
        word === "auto" ? [0, width, height, 0][at] : parseFloat(word));
      return { left: box.left + left, right: box.left + right, top: box.top + top, bottom: box.top + bottom };
    }
    if (shape.startsWith("inset")) {
      const [top, right = top, bottom = top, left = right] = words;
      return {
        left: box.left + size(left, width), right: box.right - size(right, width),
        top: box.top + size(top, height), bottom: box.bottom - size(bottom, height),
      };
    }
    const sizes = shape.startsWith("circle") ? words.slice(0, 1) : words;
    return sizes.length && sizes.every((word) => !parseFloat(word)) ? NOTHING : PAGE;
  };

  const read = (page) => {
    const range = page.createRange();
    const visible = [];
    const hidden = [];
    const rects = (node, start, end) => {
      range.setStart(node, start);
      range.setEnd(node, end);
      return [...range.getClientRects()];
    };
    const readText = (node, state) => {
      const all = state.shown ? rects(node, 0, node.length) : [];
      if (!node.data.trim()) {
        visible.push(state.isSized && state.isLaidOut ? " " : "");
        hidden.push(" ");
      } else if (!all.some((box) => isLegible(meet(box, state.clip)))) {
        hidden.push(node.data);
        visible.push(state.isSized && rects(node, 0, node.length).length ? " " : "");
      } else if (all.every((box) => !box.width || isLegible(meet(box, state.clip)))) {
        visible.push(node.data);
        hidden.push(" ");
      } else {
        for (const word of node.data.matchAll(/\s*\S+\s*/g)) {
          const boxes = rects(node, word.index, word.index + word[0].length);
          (boxes.some((box) => isLegible(meet(box, state.clip))) ? visible : hidden).push(word[0]);
        }
      }
    };
    const walk = (element, outer) => {
      if (["script", "style"].includes(element.localName)) return;
      const style = page.defaultView.getComputedStyle(element);
      const isRoot = element === page.body || element === page.documentElement;
      const state = { ...outer };
      if (style.display !== "contents") {
        state.isLaidOut = element.checkVisibility();
        state.opacity *= style.opacity * (style.filter.match(/opacity\((.*?)\)/)?.[1] ?? 1);
      }
      if (style.position === "absolute") state.clip = outer.clipOfContainer;
      if (style.position === "fixed") state.clip = { ...PAGE, right: 1280, bottom: 720 };
      const clipsOverflow = !isRoot && !/^(inline|contents|table-row.*)$/.test(style.display);
      const cuts = (overflow, size) =>
        clipsOverflow && overflow !== "visible" && (/hidden|clip/.test(overflow) || size < 40);
      if (style.overflow !== "visible" || style.clipPath !== "none" || style.clip !== "auto") {
        const box = element.getBoundingClientRect();
        if (cuts(style.overflowX, box.width)) state.clip = meet(state.clip, { ...PAGE, left: box.left, right: box.right });
        if (cuts(style.overflowY, box.height)) state.clip = meet(state.clip, { ...PAGE, top: box.top, bottom: box.bottom });
        const isApart = /absolute|fixed/.test(style.position);
        for (const shape of [style.clipPath, isApart ? style.clip : "none"]) {
          if (shape.includes("(")) state.shape = meet(state.shape, shaped(shape, box));
        }
      }
      state.clip = meet(state.clip, state.shape);
      if (style.position !== "static" || style.transform !== "none") state.clipOfContainer = state.clip;
      const stops = style.backgroundImage.includes("gradient")
        ? (style.backgroundImage.match(/rgba?\(.*?\)/g) ?? []).map(rgba) : [];
      const gradient = [0, 1, 2, 3].map((at) => stops.reduce((sum, stop) => sum + stop[at] / stops.length, 0));
      if (style.backgroundClip === "text") state.isPainted = true;
      else if (style.visibility === "visible" && style.display !== "contents") {
        state.paper = over(gradient, over(rgba(style.backgroundColor), outer.paper));
      }
      const fill = element.namespaceURI.endsWith("svg") ? style.fill : style.webkitTextFillColor;
      const inks = [fill, ...(style.textShadow.match(/rgba?\(.*?\)/g) ?? [])].filter((ink) => ink !== "none");
      state.isSized = parseFloat(style.fontSize) >= 4.5;
      const isShut = element.localName === "details" && !element.open;
      state.shown = state.isLaidOut && state.isSized && style.visibility === "visible" && !isShut &&
        !(style.contentVisibility === "hidden" && style.display !== "inline") &&
        (state.isPainted || inks.some((ink) => differ(over(rgba(ink), state.paper, state.opacity), state.paper)));
      const isInline = /^(inline|contents)$/.test(style.display) && !["br", "img"].includes(element.localName);
      const part = () => {
        if (!isInline) hidden.push(" ");
        if (!isInline && state.isLaidOut) visible.push(" ");
      };
      part();
      for (const child of (element.localName === "template" ? element.content : element).childNodes) {
        if (child.nodeType === Node.TEXT_NODE) readText(child, state);
        else if (child.nodeType === Node.ELEMENT_NODE) walk(child, state);
      }
      part();
    };
    walk(page.documentElement, {
      opacity: 1, paper: [255, 255, 255], clip: PAGE, clipOfContainer: PAGE, shape: PAGE,
    });
    return [visible.join(""), hidden.join("")];
  };

  // The sandbox turns off the mail's scripts, forms and redirects.
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-same-origin";
  frame.style = "width: 1280px; height: 720px; border: 0";
  document.body.replaceChildren(frame);
  return sources.map((source) => {
    const page = frame.contentDocument;
    page.open();
    page.write(source);
    page.close();
    return read(page);
  });
}
