// Matching what is typed to what is written, so that "top 8" finds "top-8" and "r2" finds "R²".

const plainTexts = new Map(); // each key press looks at every name in every figure

// Plain lower-case words and numbers, each after a space.
function plain(text) {
  if (!plainTexts.has(text)) {
    const bare = String(text).normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
    plainTexts.set(text, ` ${(bare.match(/\p{L}+|\p{N}+/gu) ?? []).join(" ")} `);
  }
  return plainTexts.get(text);
}

// A word matches the start of a word. A number stays with the word before it, and matches whole.
function termsOf(query) {
  const terms = plain(query).match(/ \p{L}+(?: \p{N}+)*|(?: \p{N}+)+/gu) ?? [];
  return terms.map((term) => (/\p{N}$/u.test(term) ? `${term} ` : term));
}

const hasTerms = (plainText, terms) => terms.every((term) => plainText.includes(term));

// The points of a figure that a query names, such as a star: [{ trace, index, name }].
// Of several with one name, it is the one that is drawn on top.
function pointsNamed(figure, terms) {
  if (terms.join("").trim().length < 3) return []; // or the first letter would ring half the sky
  const found = new Map();
  for (const trace of figure.data) {
    if (!Array.isArray(trace.text) || !Array.isArray(trace.x)) continue;
    trace.text.forEach((name, index) => {
      if (hasTerms(plain(name), terms)) found.set(name, { trace, index, name });
    });
  }
  return [...found.values()];
}
