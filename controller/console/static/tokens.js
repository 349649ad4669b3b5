// Shows a new token, which only the answer to its creation has.

const issued = document.getElementById("issued");

document.getElementById("issue").addEventListener("sent", ({ target, detail }) => {
  target.reset();
  issued.hidden = false;
  Object.assign(issued.querySelector("input"), { value: detail.token }).select();
});
