# Trains a model with tesstrain's folders, targets and variables, which `make help` lists. docs/guides/tesstrain.md shows
# how to use this Makefile, and docs/migrating.md lists its differences from tesstrain's.
#
# No file is a target here, because make cannot handle file names with spaces. Instead, each step writes a stamp file
# with a checksum of its command and its input files. The step runs again only when that checksum changes.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))

OCRTRAIN ?= $(or $(wildcard $(HERE)target/release/ocrtrain),ocrtrain)
MODEL_NAME = foo
DATA_DIR = data
OUTPUT_DIR = $(DATA_DIR)/$(MODEL_NAME)
GROUND_TRUTH_DIR = $(OUTPUT_DIR)-ground-truth
LANGDATA_DIR = $(DATA_DIR)/langdata
WORDLIST_FILE = $(OUTPUT_DIR)/$(MODEL_NAME).wordlist
NUMBERS_FILE = $(OUTPUT_DIR)/$(MODEL_NAME).numbers
PUNC_FILE = $(OUTPUT_DIR)/$(MODEL_NAME).punc
LOG_FILE = $(OUTPUT_DIR)/training.log
MAX_ITERATIONS = 10000
RATIO_TRAIN = 0.90
RANDOM_SEED = 0
TARGET_ERROR_RATE = 0.01

define HELP
Targets
  training     Train a model, and write it to DATA_DIR/MODEL_NAME.traineddata
  traineddata  Write the best model to OUTPUT_DIR/tessdata_best as float, and to OUTPUT_DIR/tessdata_fast as int8
  evaluation   Score those two models on the evaluation lines, and write the results to OUTPUT_DIR/eval
  plot         Draw the CER and the loss, as OUTPUT_DIR/MODEL_NAME.plot_cer.png and .plot_log.png
  unicharset, lists, proto-model
               Write unicharset, list.train, list.eval and the starter MODEL_NAME.traineddata to OUTPUT_DIR
  charfreq     Count the characters of the ground truth
  tesseract-langdata
               Do nothing, because no file has to be downloaded
  bench        Time each device
  clean, clean-output, clean-lstmf, clean-box
               Remove the files that these targets made in OUTPUT_DIR, and no other files

  The targets traineddata, evaluation and plot use the run as it is, even while it is still training.
  They start training only if there is no run.

Variables, with their current values in brackets
  MODEL_NAME         The name of the new model [$(MODEL_NAME)]
  START_MODEL        The language of a model to fine-tune. Without it, training starts from scratch [$(START_MODEL)]
  TESSDATA           The folder that holds START_MODEL. The default is that of the installed Tesseract [$(TESSDATA)]
  DATA_DIR           [$(DATA_DIR)]
  OUTPUT_DIR         [$(OUTPUT_DIR)]
  GROUND_TRUTH_DIR   [$(GROUND_TRUTH_DIR)]
  LANGDATA_DIR       Where to look for radical-stroke.txt and MODEL_NAME/MODEL_NAME.config [$(LANGDATA_DIR)]
  WORDLIST_FILE      Words for the dictionary, used if the file exists [$(WORDLIST_FILE)]
  NUMBERS_FILE       Patterns of numbers, used if the file exists [$(NUMBERS_FILE)]
  PUNC_FILE          Patterns of punctuation, used if the file exists [$(PUNC_FILE)]
  LOG_FILE           The file to which training appends its messages [$(LOG_FILE)]
  MAX_ITERATIONS     How many lines to train on. With 0, training goes on until the CER stops falling [$(MAX_ITERATIONS)]
  EPOCHS             How many passes to make over the lines, in place of MAX_ITERATIONS [$(EPOCHS)]
  TARGET_ERROR_RATE  Training stops at this CER on the evaluation lines, in percent [$(TARGET_ERROR_RATE)]
  LEARNING_RATE      The learning rate for a whole batch. The default is ocrtrain's own [$(LEARNING_RATE)]
  NET_SPEC           The network in VGSL, or the preset fast, balanced, best or tesstrain, which is the default [$(NET_SPEC)]
  LANG_TYPE          The kind of script: Indic, RTL, or empty for any other [$(LANG_TYPE)]
  RATIO_TRAIN        The fraction of the lines to train on. The rest are for evaluation [$(RATIO_TRAIN)]
  RANDOM_SEED        The seed for training [$(RANDOM_SEED)]
  DEVICE             Where to compute: auto, cpu, cuda, opencl, cuda:N or opencl:N [$(DEVICE)]
  TEXT               A text to render training lines from, with or without ground truth [$(TEXT)]
  FONTS              The names or files of fonts for TEXT, separated by commas [$(FONTS)]
  FONTS_DIR          A folder of fonts for TEXT [$(FONTS_DIR)]
  OCRTRAIN           The ocrtrain program to run [$(OCRTRAIN)]
endef

# These variables and file targets only make sense inside tesstrain. A variable gets a note, and a file target an error.
UNUSED_VARIABLES := PROTO_MODEL LAST_CHECKPOINT CHECKPOINT_FILES TESSDATA_REPO DEBUG_INTERVAL PSM FINETUNE_TYPE NORM_MODE \
  RECODER GENERATE_BOX_SCRIPT PY_CMD ALL_GT ALL_LSTMF
$(foreach name,$(UNUSED_VARIABLES),$(if $(filter command,$(origin $(name))),\
  $(warning note: $(name) has no effect; see docs/migrating.md)))
FILE_GOALS := $(filter %.traineddata %.box %.lstmf %_checkpoint %.eval.log %.plot_cer.png %.plot_log.png \
  %/unicharset %/list.train %/list.eval %/all-gt %/all-lstmf,$(if $(word 2,$(MAKEFILE_LIST)),,$(MAKECMDGOALS)))
$(if $(FILE_GOALS),$(error $(firstword $(FILE_GOALS)) is a file, and no file is a target here; `make help` lists the targets))

# The variables below are not settings. `override` keeps `make -e` from taking them from the environment.
override comma := ,
# Quotes one word for the shell.
override q = '$(subst ','\'',$1)'
override flag = $(if $2,$1=$(call q,$2))
override found = $(shell test -$1 $(call q,$2) && echo yes)
override file_flag = $(if $(call found,s,$2),$(call flag,$1,$2))

override RUN := $(call q,$(OCRTRAIN))
override OUT := $(call q,$(OUTPUT_DIR))
override NAME := $(call q,$(MODEL_NAME))
override STAMPS := $(OUT)/.stamps
override FOLDER := $(OUT)/checkpoints
override RESULT := $(call q,$(DATA_DIR))/$(NAME).traineddata
override START := $(if $(START_MODEL),$(if $(TESSDATA),$(TESSDATA)/$(START_MODEL).traineddata,$(START_MODEL)))
override CONFIG_FILE := $(LANGDATA_DIR)/$(MODEL_NAME)/$(MODEL_NAME).config
override HAS_SCANS := $(or $(call found,e,$(GROUND_TRUTH_DIR)),$(if $(TEXT),,yes))
override HELD_OUT := $(shell LC_ALL=C awk -v kept=$(call q,$(RATIO_TRAIN)) 'BEGIN { print kept ~ /^[0-9.]+$$/ ? 1 - kept : "RATIO_TRAIN" }')

override ALPHABET_ := --norm-mode=2 $(call file_flag,--radical-stroke,$(LANGDATA_DIR)/radical-stroke.txt)
override ALPHABET_Indic := --norm-mode=2 --recoder=pass-through
override ALPHABET_RTL := --norm-mode=3 --recoder=pass-through
override ALPHABET := $(or $(ALPHABET_$(LANG_TYPE)),$(error LANG_TYPE is $(LANG_TYPE), but it must be Indic, RTL or nothing))
override LANGUAGE_FLAGS := $(or $(call flag,--from,$(START)),$(ALPHABET)) $(call file_flag,--words,$(WORDLIST_FILE)) \
  $(call file_flag,--numbers,$(NUMBERS_FILE)) $(call file_flag,--punctuation,$(PUNC_FILE))
ifneq ($(call found,s,$(CONFIG_FILE)),)
override LANGUAGE_FLAGS += $(call flag,--tesseract-config,$(CONFIG_FILE))
endif
override TYPE := $(call flag,--text,$(TEXT)) $(call flag,--fonts-dir,$(FONTS_DIR)) \
  $(if $(FONTS),--font=$(subst $(comma),' --font=',$(call q,$(subst $(comma) ,$(comma),$(FONTS)))))
override NETWORK := $(if $(START),,$(call flag,$(if $(filter fast balanced best tesstrain,$(NET_SPEC)),--preset,--net-spec),$(NET_SPEC)))
# This stays out of the checksums, so that a run which an earlier release began is resumed and not moved aside.
override DEFAULT_NETWORK := $(if $(START)$(NET_SPEC),,--preset=tesstrain)
override LIMIT := $(if $(EPOCHS),-$(EPOCHS),$(filter-out 0,$(MAX_ITERATIONS)))
override BUDGET := $(call flag,$(if $(filter -%,$(LIMIT)),--epochs,--max-lines),$(LIMIT:-%=%)) $(call flag,--target-cer,$(TARGET_ERROR_RATE))
override ON_DEVICE := $(call flag,--device,$(DEVICE))

override SCANS := $(if $(HAS_SCANS),$(call q,$(GROUND_TRUTH_DIR)) --held-out=$(HELD_OUT))
override EXTRACT := $(or $(SCANS),$(TYPE) --held-out=$(HELD_OUT)) $(LANGUAGE_FLAGS)
override SETUP := $(SCANS) $(TYPE) $(LANGUAGE_FLAGS) $(NETWORK) $(call flag,--learning-rate,$(LEARNING_RATE)) $(call flag,--seed,$(RANDOM_SEED))

override INPUTS := $(foreach name,GROUND_TRUTH_DIR START TEXT FONTS_DIR WORDLIST_FILE NUMBERS_FILE PUNC_FILE CONFIG_FILE,\
  $(if $($(name)),$(call q,$($(name)))))
override FILES := $(shell find -L $(INPUTS) -type f -printf '%p %s %T@\n' 2>/dev/null | LC_ALL=C sort | cksum)
override checksum = $(firstword $(shell printf %s $(call q,$(FILES) $1) | cksum))
override SUM_extract := $(call checksum,$(EXTRACT))
override SUM_setup := $(call checksum,$(SETUP))
override SUM_train := $(call checksum,$(SETUP) $(BUDGET))
# The other steps depend only on the run. It may change while make is running, so the shell computes their checksum later.
override SUM_export = "$$(cat $(FOLDER)/checkpoint.safetensors $(FOLDER)/metrics.jsonl 2>/dev/null | cksum)"
override SUM_evaluate = $(SUM_export)
override SUM_draw = $(SUM_export)

# `$(call needed,STEP,FILES)` expands to the step's target, or to nothing if its stamp is current and its files exist.
override is_current = [ "$$(cat $(STAMPS)/$1 2>/dev/null)" = $(SUM_$1) ]
override needed = $(if $(filter clean%,$(MAKECMDGOALS)),.$1,$(shell $(is_current) && ls $2 >/dev/null 2>&1 || echo .$1))
override stamp = @mkdir -p $(STAMPS) && echo $(SUM_$1) > $(STAMPS)/$1

# Renames a file that this Makefile did not write to NAME.old, as ocrtrain itself does.
override keep = { kept=$1.old; number=1; while [ -e "$$kept" ]; do number=$$((number + 1)); kept=$1.old$$number; done; \
  mv $1 "$$kept" && echo warning: $1 was there before, and is kept as "$$kept" >&2; }
# Fails if one of these outputs is the start model.
override spare = for output in $1; do for start in $(call q,$(START)) "$$TESSDATA_PREFIX"/$(call q,$(START)).traineddata; do \
  if [ "$$output" -ef "$$start" ]; then \
  echo "error: $$output is the start model, and would be replaced; choose another MODEL_NAME" >&2; exit 1; fi; done; done

override PROTO := $(OUT)/$(NAME).traineddata
override EXTRACTED := $(addprefix $(OUT)/,unicharset charfreq list.train list.eval starter.traineddata lines.arrow train.arrow eval.arrow) \
  $(PROTO)
override LSTMF := $(addprefix $(OUT)/,lines.lstmf train.lstmf eval.lstmf lstmf.list)
override TRAINED := $(addprefix $(FOLDER)/,checkpoint.safetensors evaluation.arrow metrics.jsonl skipped.txt summary.json train.log) \
  $(FOLDER)/$(NAME).traineddata
# A run does not always write all of these files.
override ALSO_TRAINED := $(addprefix $(FOLDER)/,checkpoint.previous.safetensors progress.jsonl report.html events.out.tfevents.*.ocrtrain)
# The model card is removed only if it has not been edited since the run.
override CARD := $(FOLDER)/README.md
override EXPORTED := $(foreach kind,best fast,$(OUT)/tessdata_$(kind)/$(NAME).traineddata)
override EVALUATED := $(OUT)/eval/$(NAME).eval.log $(OUT)/eval/$(NAME)_fast.eval.log
override DRAWN := $(OUT)/$(NAME).plot_cer.png $(OUT)/$(NAME).plot_log.png

override TRAINING := $(call needed,train,$(RESULT) $(TRAINED))
# The steps that use a run depend on training only if `training` is also a goal, or if there is no run yet.
override HAS_RUN := $(if $(filter clean%,$(MAKECMDGOALS)),,$(call found,e,$(OUTPUT_DIR)/checkpoints/checkpoint.safetensors))
override FIRST := $(if $(HAS_RUN),$(if $(filter training,$(MAKECMDGOALS)),$(TRAINING)),.train)
override needed_after = $(if $(FIRST),.$1,$(call needed,$1,$2))

.NOTPARALLEL:
.PHONY: help training traineddata evaluation plot unicharset lists proto-model charfreq bench tesseract-langdata
.PHONY: clean clean-output clean-lstmf clean-box .extract .train .export .evaluate .draw

help:
	@$(info $(HELP)):

unicharset lists proto-model: $(call needed,extract,$(EXTRACTED) $(LSTMF))
training: $(TRAINING)
traineddata: $(call needed_after,export,$(EXPORTED))
evaluation: $(call needed_after,evaluate,$(EVALUATED))
plot: $(call needed_after,draw,$(DRAWN))

charfreq: unicharset
	@cat $(OUT)/charfreq

bench:
	$(RUN) bench $(ON_DEVICE)

tesseract-langdata:
	@echo 'No file has to be downloaded. For Han, put radical-stroke.txt from langdata into LANGDATA_DIR.'

.extract:
	@$(call spare,$(PROTO))
	@[ ! -e $(PROTO) ] || cmp -s $(PROTO) $(OUT)/starter.traineddata || $(call keep,$(PROTO))
	$(RUN) extract $(EXTRACT) --output=$(OUT) --lstmf
	@cp $(OUT)/starter.traineddata $(PROTO)
	$(call stamp,extract)

# If only the budget has changed, the run resumes. Any other change moves the old run aside and starts a new one.
.train: lists
	@$(call spare,$(RESULT) $(FOLDER)/$(NAME).traineddata)
	$(if $(and $(START),$(NET_SPEC)$(LANG_TYPE)),@echo 'note: START_MODEL brings its own network and recoder' >&2)
	@if [ -e $(FOLDER)/checkpoint.safetensors ] && ! $(call is_current,setup); then \
	  aside=$$(mktemp -d $(FOLDER)/earlier-XXXX) && for file in $(TRAINED) $(ALSO_TRAINED); do [ ! -e "$$file" ] || mv "$$file" "$$aside"; done; \
	  echo "the lines or settings have changed; the earlier run is now in $$aside" >&2; fi
	$(call stamp,setup)
	$(RUN) train $(SETUP) $(DEFAULT_NETWORK) $(BUDGET) $(ON_DEVICE) --name=$(NAME) --output=$(FOLDER) $(call flag,--log,$(LOG_FILE)) --resume
	$(RUN) export $(FOLDER) --output=$(RESULT)
	$(call stamp,train)

.export: $(FIRST)
	@$(call spare,$(EXPORTED))
	$(RUN) export $(FOLDER) --float --output=$(OUT)/tessdata_best/$(NAME).traineddata
	$(RUN) export $(FOLDER) --int8 --output=$(OUT)/tessdata_fast/$(NAME).traineddata
	$(call stamp,export)

override evaluate = $(RUN) compat lstmeval --verbosity=0 --model=$(OUT)/tessdata_$1/$(NAME).traineddata $(ON_DEVICE) \
  --eval_listfile=$(FOLDER)/evaluation.arrow 2> $(OUT)/eval/$(NAME)$2.eval.log; status=$$?; cat $(OUT)/eval/$(NAME)$2.eval.log; exit $$status
.evaluate: traineddata
	@mkdir -p $(OUT)/eval
	@for log in $(EVALUATED); do [ ! -s "$$log" ] || grep -q '^device \|^error: ' "$$log" || $(call keep,"$$log"); done
	$(call evaluate,best)
	$(call evaluate,fast,_fast)
	$(call stamp,evaluate)

.draw: $(FIRST)
	$(RUN) plot $(FOLDER) --output=$(OUT)/$(NAME).plot_cer.png
	$(RUN) plot $(FOLDER) --loss --output=$(OUT)/$(NAME).plot_log.png
	$(call stamp,draw)

clean: clean-lstmf clean-output

clean-box:
	@echo 'No box file is ever made here, so none is removed.'

# If there is no stamp, this Makefile did not write the files with these names, so they stay.
clean-lstmf:
	[ ! -e $(STAMPS)/extract ] || rm -f $(LSTMF)

override remove = [ ! -e $(STAMPS)/$1 ] || rm -f $2 $(STAMPS)/$1
clean-output:
	@[ $(CARD) -nt $(STAMPS)/train ] || ! grep -qs '^<!-- ocrtrain model card' $(CARD) || rm -f $(CARD)
	@$(call remove,extract,$(EXTRACTED) $(LSTMF)); $(call remove,setup,$(TRAINED) $(ALSO_TRAINED) $(FOLDER)/.lock $(STAMPS)/train)
	@[ ! -e $(OUT)/training.log ] || ! grep -q '^device      ' $(OUT)/training.log || rm -f $(OUT)/training.log
	@$(call remove,export,$(EXPORTED)); $(call remove,evaluate,$(EVALUATED)); $(call remove,draw,$(DRAWN))
	@rmdir $(STAMPS) $(FOLDER) $(OUT)/eval $(OUT)/tessdata_best $(OUT)/tessdata_fast $(OUT) 2>/dev/null || true
