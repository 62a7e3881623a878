version: v2
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
    - COMMENT_MESSAGE
    - COMMENT_FIELD
    - COMMENT_ENUM
  except:
    # The services are called Agent and ServoPredictor.
    - SERVICE_SUFFIX
    # Calls return the thing itself, so that one Interpretation serves three of them and an event needs no unwrapping.
    - RPC_RESPONSE_STANDARD_NAME
    - RPC_REQUEST_RESPONSE_UNIQUE
