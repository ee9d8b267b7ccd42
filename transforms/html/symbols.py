"""LaTeX for the characters and names that MathML uses."""

from transforms.html.markup import names


def _commands(pairs: str) -> dict[str, str]:
    return {pair[0]: "\\" + pair[1:] for pair in pairs.split()}


SYMBOLS = {
    **_commands(
        "αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa "
        "λlambda μmu µmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon ϕphi "
        "φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi "
        "ΩOmega ±pm ∓mp ×times ÷div ·cdot ⋅cdot ∘circ ∙bullet ⋆star ⊕oplus ⊗otimes ⊙odot †dagger "
        "≤leq ≥geq ⩽leqslant ⩾geqslant ≠neq ≈approx ≡equiv ∼sim ≃simeq ≅cong ∝propto ≪ll ≫gg "
        "≺prec ≻succ ⊥perp ∥parallel ∣mid ∈in ∉notin ∋ni ⊂subset ⊃supset ⊆subseteq ⊇supseteq "
        "∪cup ∩cap ∖setminus ∅emptyset ∧wedge ∨vee ¬neg ∀forall ∃exists ⊢vdash ⊨models ⊤top "
        "→to ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto ↑uparrow "
        "↓downarrow ⟶longrightarrow ⟹Longrightarrow ⟺Longleftrightarrow ⇌rightleftharpoons "
        "∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap ⨁bigoplus ⨂bigotimes "
        "∞infty ∂partial ∇nabla ℏhbar ℓell ℜRe ℑIm ℵaleph ∠angle △triangle ∴therefore ∵because "
        "…ldots ⋯cdots ⋮vdots ⋱ddots ⟨langle ⟩rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ‖| "
        "{{ }} %% ## && $$ __ \\backslash"
    ),
    **{char: rf"\mathbb{{{letter}}}" for char, letter in zip("ℂℕℚℝℤ", "CNQRZ", strict=True)},
    **dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", ""),
    **{"−": "-", "∗": "*", "′": "'", "″": "''", "ⅆ": "d", "ⅇ": "e", "ⅈ": "i", "\xa0": " "},
}
FUNCTIONS = names(
    "arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd inf ker lg lim liminf "
    "limsup ln log max min sec sin sinh sup tan tanh"
)
ACCENTS_OVER = _commands(
    "^hat ˆhat \u0302hat ~tilde ˜tilde \u0303tilde ¯overline ‾overline ―overline _overline "
    "→vec \u20d7vec ˙dot .dot ¨ddot ˇcheck ˘breve ⏞overbrace"
)
ACCENTS_UNDER = _commands("_underline ¯underline ―underline \u0332underline ⏟underbrace")
TAKE_LIMITS = {SYMBOLS[char] for char in "∑∏∐∫∬∭∮⋃⋂⨁⨂"} | {"\\" + name for name in FUNCTIONS}
VARIANTS = {
    "bold": r"\mathbf",
    "bold-italic": r"\boldsymbol",
    "double-struck": r"\mathbb",
    "fraktur": r"\mathfrak",
    "monospace": r"\mathtt",
    "sans-serif": r"\mathsf",
    "script": r"\mathcal",
}
ENCLOSURES = {
    **dict.fromkeys(("box", "roundedbox", "circle"), r"\boxed{%s}"),
    "top": r"\overline{%s}",
    "bottom": r"\underline{%s}",
    "left": r"\left|%s\right.",
    "right": r"\left.%s\right|",
    "radical": r"\sqrt{%s}",
    "longdiv": r"\overline{)%s}",
    "actuarial": r"\overline{%s|}",
    "madruwb": r"\underline{%s|}",
    "phasorangle": r"\angle{%s}",
    "updiagonalstrike": r"\cancel{%s}",
    "downdiagonalstrike": r"\bcancel{%s}",
    "horizontalstrike": r"\sout{%s}",
}
"""The notations of `menclose`."""
