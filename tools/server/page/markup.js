// Turns a little Markdown into elements. Text only ever becomes text nodes, so it cannot carry HTML.

/**
 * @param {string} tag
 * @param {Record<string, unknown>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} text @returns {HTMLElement | string} nothing where the browser offers no clipboard */
export function copyButton(text) {
  const onclick = async (/** @type {MouseEvent} */ { target }) => {
    await navigator.clipboard.writeText(text);
    target.textContent = "Copied";
  };
  return navigator.clipboard ? element("button", { className: "quiet", onclick }, "Copy") : "";
}

/** @param {string} text @returns {(Node | string)[]} */
function spans(text) {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part[0] === "`" ? element("code", {}, part.slice(1, -1)) : element("strong", {}, part.slice(2, -2));
  });
}

/** @param {string} text @returns {HTMLElement[]} */
function paragraphs(text) {
  const blocks = text.split(/\n\s*\n|^(#{1,6} .*)$/m).filter((block) => block?.trim());
  return blocks.map((block) => {
    const heading = block.match(/^#{1,6} (.*)$/);
    return heading ? element("h3", {}, ...spans(heading[1])) : element("p", {}, ...spans(block.replace(/^\n+|\s+$/g, "")));
  });
}

/** @param {string} language @param {string} code @returns {HTMLElement} */
function codeBlock(language, code) {
  const caption = element("figcaption", {}, element("span", {}, language), copyButton(code));
  return element("figure", {}, caption, element("pre", { tabIndex: 0 }, element("code", {}, code)));
}

/** @param {string} text @returns {HTMLElement[]} a fence that is still open runs to the end */
export function render(text) {
  const fenced = /^ *(`{3,})([^`\n]*)\n([^]*?)(?:^ *\1`* *$|(?![^]))/gm;
  const blocks = [];
  let end = 0;
  for (const match of text.matchAll(fenced)) {
    blocks.push(...paragraphs(text.slice(end, match.index)), codeBlock(match[2].trim(), match[3].replace(/\n$/, "")));
    end = match.index + match[0].length;
  }
  return [...blocks, ...paragraphs(text.slice(end))];
}
