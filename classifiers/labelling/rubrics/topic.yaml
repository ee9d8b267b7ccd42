key: topic
question: |
  What is this document mainly about? A shop's page has the topic of what it sells.
answers:
  adult: adult
  arts: arts_and_entertainment
  business: business_and_work
  computing: computing
  education: education
  finance: finance
  food: food_and_drink
  games: games
  health: health
  history: history_and_religion
  home: home_and_garden
  lifestyle: lifestyle
  politics: law_and_politics
  science: science
  sports: sports
  travel: travel
  vehicles: vehicles
