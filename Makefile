# Training runs with tesstrain's folders, targets and variables. `make help` lists them; see docs/migrating.md.
#
# No file is a target here, because make cannot name files with spaces. Each step leaves a stamp with a checksum of its
# command and its input files, and runs again only when that changes.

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
MAX_ITERATIONS = 10000
RATIO_TRAIN = 0.90
RANDOM_SEED = 0
TARGET_ERROR_RATE = 0.01

define HELP
Targets
  training     Train, and write DATA_DIR/MODEL_NAME.traineddata
  traineddata  Write the best model as float in OUTPUT_DIR/tessdata_best, and as int8 in tessdata_fast
  evaluation   Score both on the evaluation lines, into OUTPUT_DIR/eval
  plot         Draw the CER and the loss, as OUTPUT_DIR/MODEL_NAME.plot_cer.png and .plot_log.png
  unicharset, lists, proto-model
               Write OUTPUT_DIR/unicharset, list.train and list.eval, and the starter MODEL_NAME.traineddata
  charfreq     Count the characters of the ground truth
  bench        Time each device
  clean, clean-output, clean-lstmf, clean-box
               Remove files that these targets made in OUTPUT_DIR, and no others

Variables
  MODEL_NAME         [$(MODEL_NAME)]
  START_MODEL        A language to fine-tune [$(START_MODEL)]
  TESSDATA           Its folder; by default that of the installed Tesseract [$(TESSDATA)]
  DATA_DIR           [$(DATA_DIR)]
  OUTPUT_DIR         [$(OUTPUT_DIR)]
  GROUND_TRUTH_DIR   [$(GROUND_TRUTH_DIR)]
  LANGDATA_DIR       Where radical-stroke.txt is, if Han needs it [$(LANGDATA_DIR)]
  WORDLIST_FILE      Used if it exists [$(WORDLIST_FILE)]
  NUMBERS_FILE       Likewise [$(NUMBERS_FILE)]
  PUNC_FILE          Likewise [$(PUNC_FILE)]
  MAX_ITERATIONS     Lines to train on; 0 is until CER stops falling [$(MAX_ITERATIONS)]
  EPOCHS             In place of MAX_ITERATIONS [$(EPOCHS)]
  TARGET_ERROR_RATE  Stop at this CER on the evaluation lines, in percent [$(TARGET_ERROR_RATE)]
  LEARNING_RATE      For a batch; by default ocrtrain's own [$(LEARNING_RATE)]
  NET_SPEC           VGSL, or a preset: fast, balanced or best; by default tesstrain's [$(NET_SPEC)]
  LANG_TYPE          Indic, RTL or nothing [$(LANG_TYPE)]
  RATIO_TRAIN        The share of the lines to train on [$(RATIO_TRAIN)]
  RANDOM_SEED        [$(RANDOM_SEED)]
  DEVICE             auto, cpu, cuda, opencl, cuda:N or opencl:N [$(DEVICE)]
  TEXT               A text to render lines from, with ground truth or without [$(TEXT)]
  FONTS              Font names or files, with commas between them [$(FONTS)]
  FONTS_DIR          A folder of fonts [$(FONTS_DIR)]
  OCRTRAIN           The program [$(OCRTRAIN)]
endef

comma := ,
# Quotes one word for the shell.
q = '$(subst ','\'',$1)'
flag = $(if $2,$1=$(call q,$2))
found = $(shell test -$1 $(call q,$2) && echo yes)
file_flag = $(if $(call found,s,$2),$(call flag,$1,$2))

RUN := $(call q,$(OCRTRAIN))
OUT := $(call q,$(OUTPUT_DIR))
NAME := $(call q,$(MODEL_NAME))
STAMPS := $(OUT)/.stamps
FOLDER := $(OUT)/checkpoints
RESULT := $(call q,$(DATA_DIR))/$(NAME).traineddata
START := $(if $(START_MODEL),$(if $(TESSDATA),$(TESSDATA)/$(START_MODEL).traineddata,$(START_MODEL)))
HAS_SCANS := $(or $(call found,e,$(GROUND_TRUTH_DIR)),$(if $(TEXT),,yes))
HELD_OUT := $(shell LC_ALL=C awk -v kept=$(call q,$(RATIO_TRAIN)) 'BEGIN { print kept ~ /^[0-9.]+$$/ ? 1 - kept : "RATIO_TRAIN" }')

ALPHABET_ := --norm-mode=2 $(call file_flag,--radical-stroke,$(LANGDATA_DIR)/radical-stroke.txt)
ALPHABET_Indic := --norm-mode=2 --recoder=pass-through
ALPHABET_RTL := --norm-mode=3 --recoder=pass-through
ALPHABET := $(or $(ALPHABET_$(LANG_TYPE)),$(error LANG_TYPE is $(LANG_TYPE), but it must be Indic, RTL or nothing))
LANGUAGE_FLAGS := $(or $(call flag,--from,$(START)),$(ALPHABET)) $(call file_flag,--words,$(WORDLIST_FILE)) \
  $(call file_flag,--numbers,$(NUMBERS_FILE)) $(call file_flag,--punctuation,$(PUNC_FILE))
TYPE := $(call flag,--text,$(TEXT)) $(call flag,--fonts-dir,$(FONTS_DIR)) \
  $(if $(FONTS),--font=$(subst $(comma),' --font=',$(call q,$(subst $(comma) ,$(comma),$(FONTS)))))
NETWORK := $(if $(START),,$(call flag,$(if $(filter fast balanced best,$(NET_SPEC)),--preset,--net-spec),$(NET_SPEC)))
LIMIT := $(if $(EPOCHS),-$(EPOCHS),$(filter-out 0,$(MAX_ITERATIONS)))
BUDGET := $(call flag,$(if $(filter -%,$(LIMIT)),--epochs,--max-lines),$(LIMIT:-%=%)) $(call flag,--target-cer,$(TARGET_ERROR_RATE))
ON_DEVICE := $(call flag,--device,$(DEVICE))

SCANS := $(if $(HAS_SCANS),$(call q,$(GROUND_TRUTH_DIR)) --held-out=$(HELD_OUT))
EXTRACT := $(or $(SCANS),$(TYPE) --held-out=$(HELD_OUT)) $(LANGUAGE_FLAGS)
SETUP := $(SCANS) $(TYPE) $(LANGUAGE_FLAGS) $(NETWORK) $(call flag,--learning-rate,$(LEARNING_RATE)) $(call flag,--seed,$(RANDOM_SEED))

INPUTS := $(foreach name,GROUND_TRUTH_DIR START TEXT FONTS_DIR WORDLIST_FILE NUMBERS_FILE PUNC_FILE,$(if $($(name)),$(call q,$($(name)))))
FILES := $(shell find -L $(INPUTS) -type f -printf '%p %s %T@\n' 2>/dev/null | LC_ALL=C sort | cksum)
checksum = $(firstword $(shell printf %s $(call q,$(FILES) $1) | cksum))
SUM_extract := $(call checksum,$(EXTRACT))
SUM_setup := $(call checksum,$(SETUP))
SUM_train := $(call checksum,$(SETUP) $(BUDGET))
$(foreach step,export evaluate draw,$(eval SUM_$(step) := $(SUM_train)))

# `$(call needed,STEP,FILES)` is the step's rule, unless its stamp is current and its files exist.
is_current = [ "$$(cat $(STAMPS)/$1 2>/dev/null)" = $(SUM_$1) ]
needed = $(if $(filter clean%,$(MAKECMDGOALS)),.$1,$(shell $(is_current) && ls $2 >/dev/null 2>&1 || echo .$1))
stamp = @mkdir -p $(STAMPS) && echo $(SUM_$1) > $(STAMPS)/$1

EXTRACTED := $(addprefix $(OUT)/,unicharset charfreq list.train list.eval starter.traineddata lines.arrow train.arrow eval.arrow) \
  $(OUT)/$(NAME).traineddata
LSTMF := $(addprefix $(OUT)/,lines.lstmf train.lstmf eval.lstmf lstmf.list)
TRAINED := $(addprefix $(FOLDER)/,checkpoint.safetensors $(NAME).traineddata evaluation.arrow metrics.jsonl skipped.txt summary.json train.log)
# A run may lack some of these.
ALSO_TRAINED := $(addprefix $(FOLDER)/,checkpoint.previous.safetensors progress.jsonl report.html events.out.tfevents.*.ocrtrain)
EXPORTED := $(foreach kind,best fast,$(OUT)/tessdata_$(kind)/$(NAME).traineddata)
EVALUATED := $(OUT)/eval/$(NAME).eval.log $(OUT)/eval/$(NAME)_fast.eval.log
DRAWN := $(OUT)/$(NAME).plot_cer.png $(OUT)/$(NAME).plot_log.png

.NOTPARALLEL:
.PHONY: help training traineddata evaluation plot unicharset lists proto-model charfreq bench
.PHONY: clean clean-output clean-lstmf clean-box .extract .train .export .evaluate .draw

help:
	@$(info $(HELP)):

unicharset lists proto-model: $(call needed,extract,$(EXTRACTED) $(LSTMF))
training: $(call needed,train,$(RESULT) $(TRAINED))
traineddata: $(call needed,export,$(EXPORTED))
evaluation: $(call needed,evaluate,$(EVALUATED))
plot: $(call needed,draw,$(DRAWN))

charfreq: unicharset
	@cat $(OUT)/charfreq

bench:
	$(RUN) bench $(ON_DEVICE)

.extract:
	$(RUN) extract $(EXTRACT) --output=$(OUT) --lstmf
	@cp $(OUT)/starter.traineddata $(OUT)/$(NAME).traineddata
	$(call stamp,extract)

# A larger budget goes on from the checkpoint. Other changes start again, and the old run is moved aside.
.train: lists
	$(if $(and $(START),$(NET_SPEC)$(LANG_TYPE)),@echo 'note: START_MODEL brings its own network and recoder' >&2)
	@if [ -e $(FOLDER)/checkpoint.safetensors ] && ! $(call is_current,setup); then \
	  aside=$$(mktemp -d $(FOLDER)/earlier-XXXX) && for file in $(TRAINED) $(ALSO_TRAINED); do [ ! -e "$$file" ] || mv "$$file" "$$aside"; done; \
	  echo "the lines or settings have changed; the earlier run is now in $$aside" >&2; fi
	$(call stamp,setup)
	$(RUN) train $(SETUP) $(BUDGET) $(ON_DEVICE) --name=$(NAME) --output=$(FOLDER) --resume
	$(RUN) export $(FOLDER) --output=$(RESULT)
	$(call stamp,train)

.export: training
	$(RUN) export $(FOLDER) --float --output=$(OUT)/tessdata_best/$(NAME).traineddata
	$(RUN) export $(FOLDER) --int8 --output=$(OUT)/tessdata_fast/$(NAME).traineddata
	$(call stamp,export)

evaluate = $(RUN) compat lstmeval --verbosity=0 --model=$(OUT)/tessdata_$1/$(NAME).traineddata $(ON_DEVICE) \
  --eval_listfile=$(FOLDER)/evaluation.arrow 2> $(OUT)/eval/$(NAME)$2.eval.log; status=$$?; cat $(OUT)/eval/$(NAME)$2.eval.log; exit $$status
.evaluate: traineddata
	@mkdir -p $(OUT)/eval
	$(call evaluate,best)
	$(call evaluate,fast,_fast)
	$(call stamp,evaluate)

.draw: training
	$(RUN) plot $(FOLDER) --output=$(OUT)/$(NAME).plot_cer.png
	$(RUN) plot $(FOLDER) --loss --output=$(OUT)/$(NAME).plot_log.png
	$(call stamp,draw)

clean: clean-lstmf clean-output

clean-box:
	@echo 'No box file is ever made here, so none is removed.'

# Without a stamp, files of these names are somebody else's.
clean-lstmf:
	[ ! -e $(STAMPS)/extract ] || rm -f $(LSTMF)

remove = [ ! -e $(STAMPS)/$1 ] || rm -f $2 $(STAMPS)/$1
clean-output:
	@$(call remove,extract,$(EXTRACTED) $(LSTMF)); $(call remove,setup,$(TRAINED) $(ALSO_TRAINED) $(FOLDER)/.lock $(STAMPS)/train)
	@$(call remove,export,$(EXPORTED)); $(call remove,evaluate,$(EVALUATED)); $(call remove,draw,$(DRAWN))
	@rmdir $(STAMPS) $(FOLDER) $(OUT)/eval $(OUT)/tessdata_best $(OUT)/tessdata_fast $(OUT) 2>/dev/null || true
