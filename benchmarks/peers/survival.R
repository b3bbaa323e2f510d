# Prints the CPU seconds of one Cox fit with its checks, then of one permuted log-rank test.
library(survival)
sheet <- read.delim(commandArgs(TRUE)[1], na.strings = c("", "NA"))
sheet <- sheet[!is.na(sheet$stage), ]
seconds <- function(work, repeats) {
  work()
  sum(system.time(for (i in seq_len(repeats)) work())[1:2]) / repeats
}
model <- function() {
  fit <- coxph(Surv(time, event) ~ age + stage, sheet)
  list(cox.zph(fit), drop1(fit, test = "Chisq"))
}
shuffle <- function() survdiff(Surv(time, event) ~ sample(stage), sheet)
cat(seconds(model, 20), seconds(shuffle, 200), coef(coxph(Surv(time, event) ~ age + stage, sheet)), "\n")
