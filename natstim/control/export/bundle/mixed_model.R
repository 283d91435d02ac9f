# A binomial mixed model for each data set of the report: the factors that were varied are fixed
# effects, and each observer has a random intercept. Run it as `Rscript mixed_model.R`.
#
# The link is the plain logit, which does not level off at chance. It tests effects; take
# thresholds from the report's psychometric fits.

suppressPackageStartupMessages(library(lme4))

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (length(script)) dirname(gsub("~+~", " ", script, fixed = TRUE)) else "."
trials <- read.csv(
  file.path(folder, "data", "analysed.csv"),
  check.names = FALSE, encoding = "UTF-8", na.strings = ""
)

# Text is a factor, with contrasts that sum to zero. A number is centred and scaled.
options(contrasts = c("contr.sum", "contr.poly"))
as_predictor <- function(values) if (is.numeric(values)) c(scale(values)) else factor(values)

# A column that names each trial, rather than a condition, cannot be an effect.
is_effect <- function(values) {
  levels <- length(unique(values))
  !anyNA(values) && levels > 1 && (is.numeric(values) || levels <= min(20, length(values) / 4))
}

for (data_set in split(trials, trials$pool)) {
  named <- intersect(unlist(strsplit(unique(data_set$factors), "|", fixed = TRUE)), names(data_set))
  varied <- Filter(function(name) is_effect(data_set[[name]]), named)
  effects <- make.names(c("correct", "observer", varied), unique = TRUE)[-(1:2)]
  frame <- data.frame(correct = data_set$correct, observer = factor(data_set$subject_key))
  frame[effects] <- lapply(data_set[varied], as_predictor)
  observers <- nlevels(frame$observer)

  cat(sprintf(
    "\n== Data set %d%s: %d trials of %d observer(s) ==\n\n", data_set$pool[1],
    if (data_set$simulated[1] == 1) " (simulated)" else "", nrow(frame), observers
  ))
  if (length(unique(frame$correct)) < 2) {
    cat("Every answer has the same score, so there is nothing to model.\n")
    next
  }
  fixed <- if (length(effects) > 1) sprintf("(%s)^2", paste(effects, collapse = " + ")) else c(effects, "1")[1]
  fit <- if (observers > 1) {
    glmer(
      reformulate(c(fixed, "(1 | observer)"), "correct"), frame, binomial,
      control = glmerControl(optimizer = "bobyqa")
    )
  } else {
    cat("With one observer there is no random effect.\n")
    glm(reformulate(fixed, "correct"), binomial, frame)
  }
  print(summary(fit), correlation = FALSE)
  for (name in effects[vapply(frame[effects], is.factor, logical(1))]) {
    cat(sprintf("The levels of %s, as numbered above: %s\n", name, toString(levels(frame[[name]]))))
  }
}
