extends: default
shouting:
  class: shouting:Shouting
