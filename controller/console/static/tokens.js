// Shows a new token, which appears only in the response to the request that creates it.

const issued = document.getElementById("issued");

document.getElementById("issue").addEventListener("sent", ({ target, detail }) => {
  target.reset();
  issued.hidden = false;
  Object.assign(issued.querySelector("input"), { value: detail.token }).select();
});
