"""The model, its rules and starts, and the day.

Words that this folder uses throughout:

- A *layer* is the game as one user class sees it. A *member* is one population in one layer, and a
  *group* is that member's state in a run.
- A *score* is what a rule has summed up of a route's costs, and a *form* is the regularizer that
  turns scores into shares.
- A link's *cost* follows from its flow. What is *paid* has the tolls with a memory too, and what is
  *seen* has a population's noise on top. The *level* is the day's factor on all trips.
- An array annotated `Runs` has a last axis with one entry for each run that goes side by side.
- Calling a `@step` only binds its arrays, and returns a *stage* to be run on each day. A method
  that is named as a participle, such as `pricing`, returns a list of stages.
"""
